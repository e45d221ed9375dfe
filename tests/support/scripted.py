"""A server whose behaviour a test changes while it is being watched."""

from tests.support import servers


def scripted(start, *scripts, **options):
    """It answers as its `script` says, which at first is as a Java server."""
    server = start(lambda peer: server.script(peer), *scripts, **options)
    server.script = servers.java()
    return server
