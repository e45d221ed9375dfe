"""Performs one conversation's steps on non-blocking sockets."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from time import perf_counter as now
from typing import Any, Final, Generic

from pingstone.conversations import steps
from pingstone.conversations.steps import NOW, Conversation, T
from pingstone.net import sockets, threads
from pingstone.net.loop import Loop, Timer
from pingstone.net.resolver import Resolver
from pingstone.net.sockets import Socket

_WAITING: Final = object()
_LARGEST_READ = 65_535


class Task(Generic[T]):
    """Runs a conversation until it must wait, and again whenever its wait ends."""

    __slots__ = (
        *("_loop", "_resolver", "_conversation", "_on_done", "_value", "_error", "done"),
        *("_sockets", "_parent", "_children", "_awaited", "_ticket"),
        *("_watched", "_writing", "_finish_step", "_timer", "_until", "before_dial"),
    )

    def __init__(
        self,
        conversation: Conversation[T],
        loop: Loop,
        resolver: Resolver,
        on_done: "Callable[[Task[T]], object] | None" = None,
    ) -> None:
        self._loop = loop
        self._resolver = resolver
        self._conversation = conversation
        self._on_done = on_done
        self._value: Any = None
        self._error: Exception | None = None
        self.done = False
        self.before_dial: Callable[[str, int], object] | None = None
        self._sockets: list[Socket] = []
        self._parent: Task[Any] | None = None
        self._children: list[Task[Any]] = []
        # The current wait. A socket stays watched and a timer stays set from one wait to the
        # next, since the next one is usually on the same socket.
        self._awaited: Sequence[object] = ()
        self._ticket: object = None
        self._watched: Socket | None = None
        self._writing = False
        self._finish_step: Callable[[Socket], object] = _receive
        self._timer: Timer | None = None
        self._until = inf

    def result(self) -> T:
        if self._error:
            raise self._error
        value: T = self._value
        return value

    def advance(self, value: object = None, error: Exception | None = None) -> None:
        """Start the conversation, or resume it with the outcome of its step."""
        self._awaited, self._ticket = (), None
        conversation = self._conversation
        while value is not _WAITING:
            try:
                step = conversation.send(value) if error is None else conversation.throw(error)
            except StopIteration as stop:
                self._value = stop.value
                return self._finish()
            except Exception as failure:
                self._error = failure
                return self._finish()
            try:
                value, error = now() if step is NOW else _PERFORM[type(step)](self, step), None
            except Exception as failure:
                value, error = None, failure
        return None

    def cancel(self) -> None:
        if not self.done:
            if self._parent:
                self._parent._children.remove(self)
            self._parent = self._on_done = None
            self._finish()
            self._conversation.close()

    def _finish(self) -> None:
        self.done = True
        self._ticket = None
        self._set_timer(inf)
        parent, on_done = self._parent, self._on_done
        self._parent = self._on_done = None
        if parent and not self._error:
            parent._sockets += self._sockets
            self._sockets = []
        self._close_all()
        if parent:
            parent._children.remove(self)
            if self in parent._awaited:
                parent.advance(self)
        elif on_done:
            on_done(self)

    # Waiting

    def _set_timer(self, until: float) -> None:
        if until != self._until:
            if self._timer:
                self._timer.cancel()
            self._until = until
            self._timer = (
                None if until == inf else self._loop.call_later(until - now(), self._expire)
            )

    def _expire(self) -> None:
        # Some loops round their timers down.
        until, self._until, self._timer = self._until, inf, None
        if now() < until:
            self._until = until
            self._timer = self._loop.call_later(max(until - now(), 0.001), self._expire)
        else:
            self.advance(None)

    def _wait_for_socket(
        self, sock: Any, writing: bool, finish_step: Callable[[Socket], object], until: float
    ) -> object:
        if now() >= until:
            return None
        if sock is not self._watched or writing != self._writing:
            self._unwatch()
            watch = self._loop.add_writer if writing else self._loop.add_reader
            watch(sock.fileno(), partial(self._socket_ready, sock))
            self._watched, self._writing = sock, writing
        self._finish_step = finish_step
        self._set_timer(until)
        return _WAITING

    def _socket_ready(self, sock: Socket) -> None:
        try:
            value = self._finish_step(sock)
        except BlockingIOError:
            return
        except OSError as error:
            self.advance(None, error)
        else:
            self.advance(value)

    def _unwatch(self) -> None:
        if self._watched is not None:
            unwatch = self._loop.remove_writer if self._writing else self._loop.remove_reader
            unwatch(self._watched.fileno())
            self._watched = None

    def _wait_for_call(self, until: float) -> Callable[[object], None]:
        """The function that ends this wait. It does nothing once the wait is over."""
        self._unwatch()
        self._set_timer(until)
        ticket = self._ticket = object()

        def resume(outcome: object) -> None:
            if self._ticket is ticket:
                self.advance(*(None, outcome) if isinstance(outcome, OSError) else (outcome, None))

        return resume

    # The steps

    def _open(self, ip: str, kind: int) -> Socket:
        self._sockets.append(sock := sockets.open_socket(ip, kind))
        return sock

    def _connect(self, step: steps.Connect) -> object:
        if self.before_dial:
            self.before_dial(step.ip, step.port)
        sock = self._open(step.ip, sockets.TCP)
        if sockets.start_connecting(sock, step.ip, step.port):
            return sock
        return self._wait_for_socket(sock, True, sockets.finish_connecting, step.until)

    def _open_datagrams(self, step: steps.OpenDatagrams) -> Socket:
        if self.before_dial:
            self.before_dial(step.ip, step.port)
        sock = self._open(step.ip, sockets.UDP)
        if step.source:
            sock.bind((step.source, 0))
        sock.connect(sockets.socket_address(step.ip, step.port))
        return sock

    def _join_group(self, step: steps.JoinGroup) -> Socket:
        sock = self._open(step.group, sockets.UDP)
        sockets.join_group(sock, step.group, step.port, step.interface)
        return sock

    def _keep(self, step: Any) -> None:
        self._sockets.remove(step.link)

    def _close(self, step: Any) -> None:
        if step.link is self._watched:
            self._unwatch()
        step.link.close()

    def _close_all(self, _: object = None) -> None:
        self._unwatch()
        while self._children:
            self._children[-1].cancel()
        while self._sockets:
            self._sockets.pop().close()

    def _look_up(self, step: steps.LookUp) -> object:
        if records := self._resolver.cached(step):
            return records
        self._resolver.start(step, self._wait_for_call(step.until))
        return _WAITING

    def _load_trust(self, step: steps.LoadTrust) -> object:
        threads.run(threads.load_trust, self._loop, self._wait_for_call(step.until))
        return _WAITING

    def _park(self, step: steps.Park) -> object:
        resume = partial(self._wait_for_call(inf), None)

        def wake() -> None:
            self._loop.call_later(0, resume)

        step.enlist(wake)
        return _WAITING

    def _start(self, step: steps.Start) -> "Task[Any]":
        self._unwatch()  # the child may take over our socket
        child = Task(step.conversation, self._loop, self._resolver)
        child._parent = self
        child.before_dial = self.before_dial
        self._children.append(child)
        child.advance()
        return child

    def _wait(self, step: Any) -> object:
        for child in step.children:
            if child.done:
                return child
        self._unwatch()
        self._set_timer(step.until)
        self._awaited = step.children
        return _WAITING


def _receive(sock: Socket) -> bytes:
    return sock.recv(_LARGEST_READ)


def _receive_from(sock: Socket) -> tuple[bytes, Any]:
    return sock.recvfrom(_LARGEST_READ)


_PERFORM: dict[type[steps.Step], Callable[[Task[Any], Any], object]] = {
    steps.LookUp: Task._look_up,
    steps.Connect: Task._connect,
    steps.OpenDatagrams: Task._open_datagrams,
    steps.JoinGroup: Task._join_group,
    steps.Send: lambda _, step: step.link.sendall(step.data),
    steps.Receive: lambda task, step: task._wait_for_socket(step.link, False, _receive, step.until),
    steps.ReceiveFrom: lambda task, step: task._wait_for_socket(
        step.link, False, _receive_from, step.until
    ),
    steps.Discard: lambda _, step: sockets.discard_waiting(step.link),
    steps.LocalEndpoint: lambda _, step: step.link.getsockname()[:2],
    steps.Keep: Task._keep,
    steps.Close: Task._close,
    steps.CloseAll: Task._close_all,
    steps.LoadTrust: Task._load_trust,
    steps.Start: Task._start,
    steps.Wait: Task._wait,
    steps.Cancel: lambda _, step: step.child.cancel(),
    steps.Park: Task._park,
}
