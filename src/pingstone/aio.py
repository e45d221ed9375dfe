"""The same calls for asyncio, on any event loop. Cancelling one closes its sockets.

Importing this module loads all that they and `card` can need, so that no call imports anything.
"""

from pingstone import _preloading
from pingstone.conversations import calls as _calls
from pingstone.doctor import examination as _examination
from pingstone.engine.async_many import check_many
from pingstone.engine.async_watcher import Watcher, watch
from pingstone.net.asynchronous import QueryClient
from pingstone.net.asynchronous import awaitable as _awaitable

__all__ = ["QueryClient", "Watcher", "check", "check_many", "diagnose", "query", "status", "watch"]

status = _awaitable(_calls.status)
query = _awaitable(_calls.query)
check = _awaitable(_calls.check)
diagnose = _awaitable(_examination.diagnose)

_preloading.load_everything()
