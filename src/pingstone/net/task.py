"""Performs conversations' steps on non-blocking sockets.

A conversation is a generator that yields steps, such as "connect" or "receive", and is sent the
outcome of each. A `Task` runs one conversation, and is always in one of four states:

    ready --resume--> has a step --perform--> waiting --socket, timer or answer--> ready
                          |   '--- the outcome is known at once -----------------> ready
                          '------- the conversation has ended -------------------> done

`resume` only runs the conversation's own code, and `perform` only makes system calls. A
`Scheduler` takes a batch of ready tasks, resumes them all, then performs all their steps, and then
calls `on_done` for all that have ended. This is much faster than taking each task through all
three, because the processor runs the same code many times in a row.

A task may therefore be resumed a little after its outcome came. So that this does not show in a
latency, it notes the time of each send and each read, and gives that when the conversation asks.

A task owns the sockets and the child tasks that its conversation opens, and closes them however
it ends. The one exception is a child that returns a result: its sockets pass to its parent.

Every check races Java against Bedrock, and nearly always Java has won before Bedrock starts. So a
child with a head start is at first a guest in its parent's task. It moves out to a task of its own
only if the head start ends, or if it does more than talk on a socket.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from time import perf_counter, time
from typing import Any, Final, Generic, cast

import msgspec

from pingstone.conversations import steps
from pingstone.conversations.steps import NOW, Conversation, T
from pingstone.net import sockets, threads
from pingstone.net.loop import Clock, Loop, Timer
from pingstone.net.resolver import Resolver
from pingstone.net.sockets import Socket

BeforeDial = Callable[[str, int], object]
"""Is called with the IP address and port before each connection or UDP socket is opened.

To forbid it, raise `LocalError(message, "limit")`. The engine does not retry that error.
"""

_WAITING: Final = object()
"""What performing a step gives when the outcome will come later."""
_SHORTEST_TIMER = 0.001
# No wait of a quick check ends sooner than this, so its first timer serves them all.
_LONGEST_FIRST_TIMER = 0.5
# The replies of a larger batch would push each other out of the processor's cache.
_LARGEST_BATCH = 32


def unix_time() -> float:
    return int(time() * 1000) / 1000


class _Host(msgspec.Struct):
    """What belongs to a task's own conversation, set aside while the task runs a guest."""

    conversation: Conversation[Any]
    sockets: list[Socket]
    children: "tuple[Task[Any], ...]"
    waits_until: float


class _FinishedGuest(msgspec.Struct, eq=False):
    """The `Child` for a guest that ended before it needed a task."""

    value: Any
    error: Exception | None
    done: bool = True

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class _AwaitConnection(steps.Step, frozen=True):
    """The rest of a `Connect` whose socket is not connected yet."""

    sock: Socket
    connect: steps.Connect


_GUESTS_STEPS = frozenset({steps.Connect, steps.Send, steps.Receive})


class Scheduler:
    """Holds what the tasks on one loop share, and runs the ready ones in batches."""

    __slots__ = ("_ready", "clock", "ended", "loop", "resolver")

    def __init__(self, loop: Loop, resolver: Resolver, clock: Clock = perf_counter) -> None:
        self.loop = loop
        self.resolver = resolver
        self.clock = clock
        self.ended: list[tuple[Callable[[Any], object], Task[Any]]] = []
        """The tasks of the current batch that have ended, each with its `on_done`."""
        self._ready: list[Task[Any]] = []

    def add(self, task: "Task[Any]") -> None:
        """Resume `task` soon, together with any others that become ready meanwhile."""
        if not self._ready:
            self.loop.call_soon(self._run_ready)
        self._ready.append(task)

    def _run_ready(self) -> None:
        while self._ready:
            batch = self._ready[:_LARGEST_BATCH]
            del self._ready[:_LARGEST_BATCH]
            self._run_until_all_wait(batch)

    def _run_until_all_wait(self, batch: "list[Task[Any]]") -> None:
        while batch:
            for task in batch:
                task.resume()
            batch = [task for task in batch if task.perform()]
            if self.ended:
                ended, self.ended = self.ended, []
                for on_done, task in ended:
                    on_done(task)


class Task(Generic[T]):
    """Runs one conversation. It starts when it is made, and `on_done` is called when it ends."""

    __slots__ = (
        *("_scheduler", "_conversation", "_on_done", "_before_dial", "done"),
        *("_step", "_value", "_error", "_time", "_sockets", "_parent", "_children"),
        *("_is_waiting", "_awaited", "_pending_call", "_until", "_timer", "_timer_due"),
        *("_watched", "_is_writing", "_use_socket", "_host", "_step_is_owed"),
    )

    def __init__(
        self,
        conversation: Conversation[T],
        scheduler: Scheduler,
        on_done: "Callable[[Task[T]], object] | None" = None,
        before_dial: BeforeDial | None = None,
    ) -> None:
        self._scheduler = scheduler
        self._conversation = conversation
        self._on_done = on_done
        self._before_dial = before_dial
        self.done = False
        self._step: steps.Step | None = None
        self._step_is_owed = False
        self._host: _Host | None = None
        # The outcome of the last step, and in the end that of the whole conversation.
        self._value: Any = None
        self._error: Exception | None = None
        self._time = scheduler.clock()
        self._sockets: list[Socket] = []
        self._parent: Task[Any] | None = None
        self._children: tuple[Task[Any], ...] = ()
        # The current wait. The socket stays watched and the timer stays set after it, because
        # the next wait is usually on the same socket and ends no sooner.
        self._is_waiting = False
        self._awaited: Sequence[object] = ()
        self._pending_call: object = None
        self._until = self._timer_due = inf
        self._timer: Timer | None = None
        self._watched: Socket | None = None
        self._is_writing = False
        self._use_socket: Callable[[Socket], object] = sockets.receive
        scheduler.add(self)

    def result(self) -> T:
        """What the conversation returned or raised, once it is done."""
        if self._error:
            raise self._error
        value: T = self._value
        return value

    def cancel(self) -> None:
        """End the task now, without calling `on_done`. This does nothing if it is done."""
        if not self.done:
            if self._host:
                self._move_guest_out(self._host)
            self._release()
            self._conversation.close()

    # The two phases, which the scheduler calls

    def resume(self) -> None:
        """Give the conversation its outcome, and run it to its next step or its end."""
        if self.done or self._step_is_owed:
            self._step_is_owed = False
            return
        conversation = self._conversation
        try:
            if self._error is None:
                # We drop our reference, so that a large reply is freed as soon as it has been read.
                value, self._value = self._value, None
                step = conversation.send(value)
            else:
                error, self._error = self._error, None
                step = conversation.throw(error)
            while step is NOW:
                step = conversation.send(self._time)
            self._step = step
        except StopIteration as stop:
            self._step, self._value = None, stop.value
        except Exception as failure:
            self._step, self._error = None, failure

    def perform(self) -> bool:
        """Carry out the step that `resume` reached. True if its outcome is known at once."""
        if self.done:
            return False
        step = self._step
        if self._host and type(step) not in _GUESTS_STEPS:
            leave = self._move_guest_out if step else self._finish_guest
            self._value, self._error = leave(self._host), None
            return True
        if step is None:
            self._finish()
            return False
        self._time = self._scheduler.clock()
        try:
            self._value = _PERFORMERS[type(step)](self, step)
        except Exception as failure:
            self._error = failure
            return True
        self._is_waiting = self._value is _WAITING
        return not self._is_waiting

    # Guests

    def _finish_guest(self, host: _Host) -> _FinishedGuest:
        if self._error:
            self._close_all()
        host.sockets += self._sockets
        self._return_to(host)
        return _FinishedGuest(self._value, self._error)

    def _move_guest_out(self, host: _Host) -> "Task[Any]":
        """The guest's new task performs its last step afresh."""
        guest, guests_sockets = self._conversation, self._sockets
        self._return_to(host)
        child = self._new_child(guest)
        child._sockets, child._step, child._step_is_owed = guests_sockets, self._step, True
        return child

    def _return_to(self, host: _Host) -> None:
        self._conversation, self._host = host.conversation, None
        self._sockets, self._children = host.sockets, host.children

    # Ending

    def _finish(self) -> None:
        parent, on_done = self._parent, self._on_done
        if parent and self._error is None:
            parent._sockets += self._sockets
            self._sockets = []
        self._release()
        if parent and self in parent._awaited:
            parent._end_wait(self)
        if on_done:
            self._scheduler.ended.append((on_done, self))

    def _release(self) -> None:
        self.done = True
        self._is_waiting = False
        if self._timer:
            self._timer.cancel()
        if self._parent:
            siblings = self._parent._children
            self._parent._children = tuple([task for task in siblings if task is not self])
        self._parent = self._on_done = self._timer = None
        self._close_all()

    # Waiting

    def _end_wait(self, value: object, error: Exception | None = None) -> None:
        self._time = self._scheduler.clock()
        self._value, self._error = value, error
        self._is_waiting = False
        self._awaited, self._pending_call = (), None
        self._scheduler.add(self)

    def _set_timer(self, until: float) -> None:
        """End the wait at `until`. A timer that is due sooner is kept, and sets the next one."""
        self._until = until
        if until < self._timer_due:
            if self._timer:
                self._timer.cancel()
            self._timer_due = min(until, self._time + _LONGEST_FIRST_TIMER)
            delay = self._timer_due - self._time
            self._timer = self._scheduler.loop.call_later(delay, self._on_timer)

    def _on_timer(self) -> None:
        self._timer, self._timer_due = None, inf
        remaining = self._until - self._scheduler.clock()
        if remaining == inf:
            return
        if remaining > 0:
            # The delay has a floor, because uvloop rounds it down to whole milliseconds.
            delay = max(remaining, _SHORTEST_TIMER)
            self._timer = self._scheduler.loop.call_later(delay, self._on_timer)
            self._timer_due = self._until
            return
        if self._watched is not None and not self._is_writing:
            # If the loop was held up, a reply that came in time may be waiting unread.
            self._on_socket_ready()
        if self._is_waiting:
            self._end_wait(self._move_guest_out(self._host) if self._host else None)

    def _wait_for_socket(
        self, sock: Any, is_writing: bool, use_socket: Callable[[Socket], object], until: float
    ) -> object:
        """Wait until `sock` is ready. What `use_socket` then gives is the step's outcome."""
        if self._time >= until:
            return None
        if sock is not self._watched or is_writing != self._is_writing:
            self._unwatch()
            loop = self._scheduler.loop
            watch = loop.add_writer if is_writing else loop.add_reader
            watch(sock.fileno(), self._on_socket_ready)
            self._watched, self._is_writing = sock, is_writing
        self._use_socket = use_socket
        self._set_timer(min(until, self._host.waits_until) if self._host else until)
        return _WAITING

    def _on_socket_ready(self) -> None:
        if not self._is_waiting or self._watched is None:
            return
        try:
            value = self._use_socket(self._watched)
        except BlockingIOError:
            return
        except OSError as error:
            self._end_wait(None, error)
        else:
            self._end_wait(value)

    def _unwatch(self) -> None:
        if self._watched is not None:
            loop = self._scheduler.loop
            unwatch = loop.remove_writer if self._is_writing else loop.remove_reader
            unwatch(self._watched.fileno())
            self._watched = None

    def _wait_for_call(self, until: float) -> Callable[[object], None]:
        """Begin a wait, and give the function that ends it. A call that is too late is ignored."""
        self._unwatch()
        self._set_timer(until)
        this_call = self._pending_call = object()

        def deliver(outcome: object) -> None:
            if not self._is_waiting or self._pending_call is not this_call:
                return
            if isinstance(outcome, OSError):
                self._end_wait(None, outcome)
            else:
                self._end_wait(outcome)

        return deliver

    # The steps. Each method gives the step's outcome, or _WAITING.

    def _open(self, ip: str, port: int, kind: int) -> Socket:
        if self._before_dial:
            self._before_dial(ip, port)
        sock = sockets.open_socket(ip, kind)
        self._sockets.append(sock)
        return sock

    def _connect(self, step: steps.Connect) -> object:
        sock = self._open(step.ip, step.port, sockets.TCP)
        sockets.start_connecting(sock, step.ip, step.port)
        sent_at = self._scheduler.clock()
        if step.request and sockets.send_if_connected(sock, step.request):
            return sock, sent_at
        self._step = _AwaitConnection(sock, step)
        return self._await_connection(self._step)

    def _await_connection(self, step: _AwaitConnection) -> object:
        finish = partial(self._finish_connecting, step.connect.request)
        return self._wait_for_socket(step.sock, True, finish, step.connect.until)

    def _finish_connecting(self, request: bytes, sock: Socket) -> tuple[Socket, float]:
        sent_at = self._scheduler.clock()
        sockets.finish_connecting(sock, request)
        return sock, sent_at

    def _open_datagrams(self, step: steps.OpenDatagrams) -> Socket:
        sock = self._open(step.ip, step.port, sockets.UDP)
        if step.source:
            sock.bind((step.source, 0))
        sock.connect(sockets.socket_address(step.ip, step.port))
        return sock

    def _join_group(self, step: steps.JoinGroup) -> Socket:
        sock = self._open(step.group, step.port, sockets.UDP)
        sockets.join_group(sock, step.group, step.port, step.interface)
        return sock

    def _send(self, step: steps.Send) -> float:
        sock: Any = step.link
        sock.sendall(step.data)
        return self._time

    def _receive(self, step: steps.Receive) -> object:
        return self._wait_for_socket(step.link, False, sockets.receive, step.until)

    def _receive_from(self, step: steps.ReceiveFrom) -> object:
        return self._wait_for_socket(step.link, False, sockets.receive_from, step.until)

    def _keep(self, step: steps.Keep) -> None:
        self._sockets.remove(cast(Socket, step.link))

    def _close(self, step: steps.Close) -> None:
        sock = cast(Socket, step.link)
        if sock is self._watched:
            self._unwatch()
        sock.close()

    def _close_all(self, _step: object = None) -> None:
        self._unwatch()
        for child in self._children:
            child.cancel()
        while self._sockets:
            self._sockets.pop().close()

    def _look_up(self, step: steps.LookUp) -> object:
        resolver = self._scheduler.resolver
        records = resolver.cached(step)
        if records is not None:
            return records
        resolver.start(step, self._wait_for_call(step.until))
        return _WAITING

    def _load_trust(self, step: steps.LoadTrust) -> object:
        threads.run(threads.load_trust, self._scheduler.loop, self._wait_for_call(step.until))
        return _WAITING

    def _park(self, step: steps.Park) -> object:
        step.enlist(self._wait_for_call(inf))
        return _WAITING

    def _start(self, step: steps.Start) -> "Task[Any] | None":
        if step.head_start is None:
            return self._new_child(step.conversation)
        self._host = _Host(self._conversation, self._sockets, self._children, step.head_start)
        self._conversation, self._sockets, self._children = step.conversation, [], ()
        return None  # This starts the guest.

    def _new_child(self, conversation: Conversation[Any]) -> "Task[Any]":
        self._unwatch()  # The child may take over our socket, and only one task can watch it.
        child = Task(conversation, self._scheduler, None, self._before_dial)
        child._parent = self
        self._children += (child,)
        return child

    def _wait(self, step: steps.Wait) -> object:
        for child in step.children:
            if child.done:
                return child
        self._unwatch()
        self._set_timer(step.until)
        self._awaited = step.children
        return _WAITING


_PERFORMERS: dict[type[steps.Step], Callable[[Task[Any], Any], object]] = {
    steps.UnixTime: lambda _, step: unix_time(),
    steps.LookUp: Task._look_up,
    steps.Connect: Task._connect,
    _AwaitConnection: Task._await_connection,
    steps.OpenDatagrams: Task._open_datagrams,
    steps.JoinGroup: Task._join_group,
    steps.Send: Task._send,
    steps.Receive: Task._receive,
    steps.ReceiveFrom: Task._receive_from,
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
