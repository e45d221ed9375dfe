"""Prints its port, and answers Status with quarry."""

from quarry.net.server import ServerFactory
from twisted.internet import reactor

factory = ServerFactory()
factory.online_mode, factory.motd, factory.max_players = False, "Quarry é", 7
print(reactor.listenTCP(0, factory, interface="127.0.0.1").getHost().port, flush=True)
reactor.run()
