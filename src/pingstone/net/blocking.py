"""The blocking driver, behind `pingstone.status` and its like. Each call has a loop of its own."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, Self, get_args, get_type_hints

from pingstone._common.options import DEFAULT_TIMEOUT, Options
from pingstone.conversations.calls import QueryPoller
from pingstone.conversations.failures import local_failure
from pingstone.conversations.steps import UNIX_TIME, Conversation, T
from pingstone.net.loop import SelectorLoop
from pingstone.net.resolver import Resolver
from pingstone.net.task import Scheduler, Task, unix_time
from pingstone.results import Status

P = ParamSpec("P")


def run(conversation: Conversation[T]) -> T:
    """Carry a conversation out on this thread, and give its result."""
    try:
        loop = SelectorLoop()
    except OSError as error:
        return abort(conversation, error)
    resolver = Resolver(loop, system_use="first")
    task = Task(conversation, Scheduler(loop, resolver))
    try:
        while not task.done:
            loop.run_once()
    finally:
        task.cancel()
        resolver.close()
        loop.close()
    return task.result()


def abort(conversation: Conversation[T], error: OSError) -> T:
    """End a conversation for which we could not make a loop, by failing each of its steps.

    A check turns that failure into a report, and any other conversation raises it.
    """
    try:
        step = next(conversation)
        while True:
            if step is UNIX_TIME:
                step = conversation.send(unix_time())
            else:
                step = conversation.throw(local_failure(error, "connect"))
    except StopIteration as stop:
        value: T = stop.value
        return value


def blocking(call: Callable[P, Conversation[T]]) -> Callable[P, T]:
    """Turn a conversation into a public function that blocks."""

    @wraps(call)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        return run(call(*args, **kwargs))

    return as_public(wrapper, "pingstone")


def as_public(wrapper: Callable[P, T], module: str) -> Callable[P, T]:
    """Make `help` and `pickle` see the public function, not the conversation inside it."""
    wrapper.__module__ = module
    inner = signature(wrapper)
    result = get_args(inner.return_annotation)[-1]
    wrapper.__annotations__ = get_type_hints(wrapper) | {"return": result}
    wrapper.__dict__["__signature__"] = inner.replace(return_annotation=result)
    return wrapper


class BaseQueryClient:
    """What the blocking `QueryClient` and the asyncio one have in common."""

    def __init__(
        self,
        address: str,
        *,
        timeout: float = DEFAULT_TIMEOUT,
        dns: str | None = None,
        public_only: bool = False,
    ) -> None:
        options = Options(timeout=timeout, dns=dns, public_only=public_only)
        self._poller = QueryPoller(address, options)

    def close(self) -> None:
        """Close the socket. The next query would open another."""
        sock: Any = self._poller.release()
        if sock:
            sock.close()


class QueryClient(BaseQueryClient):
    """Polls one server through Query, keeping its socket and token. For one thread at a time.

    Args:
        address: `host` or `host:port`. A port in it is the Query port.
        timeout: The seconds for each query.
        dns: As for `check`.
        public_only: As for `check`.

    Example:
        ```python
        with pingstone.QueryClient("mc.example.org") as client:
            print(client.query().players.names)
        ```
    """

    def query(self, *, full: bool = True) -> Status:
        """Ask for a stat. After a failure, the next call looks the server up afresh.

        Args:
            full: Whether to ask for the full stat, or else the basic one.

        Returns:
            What the server said.

        Raises:
            Error: There was no stat.
        """
        try:
            return run(self._poller.poll(full))
        except OSError:
            self.close()  # The server may have moved, so the next query looks it up again.
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
