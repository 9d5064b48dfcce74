"""Calls handlers: plain ones on threads, and async ones on an event loop that is not the executor's."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import queue
import threading
import traceback
from collections.abc import Awaitable, Callable, Mapping
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from ._complaints import Complaints
from ._context import Attempt, Context, Stop, current
from ._errors import Failure, GiveUp, Later
from ._loops import owning

Handler = Callable[[Context], object]


class Ending(NamedTuple):
    outcome: str
    message: str = ""
    after_ms: int | None = None


NOT_CALLED = Ending("failed", "it was asked to stop before its handler was called")


class Runner:
    def __init__(
        self,
        handlers: Mapping[str, Handler],
        loop: asyncio.AbstractEventLoop | None,
        on_ended: Callable[[Attempt, Ending], None],
    ) -> None:
        """With no `loop`, it makes one. `on_ended` is called once for each attempt, on any thread."""
        self._handlers = handlers
        self._async_names = {name for name, handler in handlers.items() if inspect.iscoroutinefunction(handler)}
        self._on_ended = on_ended
        self._threads = Threads()
        self._tasks: dict[Attempt, asyncio.Task[Ending]] = {}
        self._loop = loop or asyncio.new_event_loop()
        self._closed = None if loop else self._loop.create_future()
        if self._closed:
            threading.Thread(target=self._run_loop, args=[self._closed], name="jetjob-async", daemon=True).start()

    def start(self, attempts: list[Attempt]) -> None:
        for_loop = []
        for attempt in attempts:
            if attempt.grant.handler in self._async_names:
                for_loop.append((attempt, self._handlers[attempt.grant.handler]))
            else:
                self._threads.submit(partial(self._call, attempt))
        if for_loop:
            self._hand_to_loop(for_loop)

    def cancel(self, attempt: Attempt) -> None:
        """Cancels the handler's task, if it has one."""
        self._on_loop(lambda: (task := self._tasks.get(attempt)) and task.cancel())

    def close(self) -> None:
        self._threads.close()
        if self._closed:
            self._on_loop(partial(self._closed.set_result, None))

    def _call(self, attempt: Attempt) -> None:
        current.set(attempt)
        ending = NOT_CALLED
        try:
            if not attempt.stop_reason:
                value = self._handlers[attempt.grant.handler](Context(attempt))
                # An async function under a plain decorator has not done its work yet.
                if inspect.isawaitable(value):
                    self._hand_to_loop([(attempt, lambda _: value)])
                    return
                ending = returned(value)
        except BaseException as error:
            ending = raised(attempt, error)
        self._on_ended(attempt, ending)

    def _hand_to_loop(self, calls: list[tuple[Attempt, Handler]]) -> None:
        if not self._on_loop(partial(self._create_tasks, calls)):
            for attempt, _ in calls:
                self._on_ended(attempt, Ending("failed", "the event loop for async handlers is closed"))

    def _on_loop(self, callback: Callable[[], object]) -> bool:
        try:
            self._loop.call_soon_threadsafe(callback)
        except RuntimeError:
            return False
        return True

    def _create_tasks(self, calls: list[tuple[Attempt, Handler]]) -> None:
        for attempt, handler in calls:
            task = self._tasks[attempt] = self._loop.create_task(call_async(attempt, handler))
            task.add_done_callback(partial(self._task_ended, attempt))

    def _task_ended(self, attempt: Attempt, task: asyncio.Task[Ending]) -> None:
        del self._tasks[attempt]
        try:
            ending = task.result()
        except asyncio.CancelledError:
            ending = NOT_CALLED
        self._on_ended(attempt, ending)

    def _run_loop(self, closed: asyncio.Future[None]) -> None:
        with owning(self._loop):
            while not closed.done():
                # These two escape the loop from any task that a handler started.
                with contextlib.suppress(SystemExit, KeyboardInterrupt):
                    self._loop.run_until_complete(closed)


async def call_async(attempt: Attempt, handler: Handler) -> Ending:
    if attempt.stop_reason:
        return NOT_CALLED
    current.set(attempt)
    try:
        value = handler(Context(attempt))
        return returned(await value if isinstance(value, Awaitable) else value)
    except BaseException as error:
        return raised(attempt, error)


def returned(value: object) -> Ending:
    return Ending("succeeded", "" if value is None else str(value))


def raised(attempt: Attempt, error: BaseException) -> Ending:
    try:
        message = str(error)
    except Exception:
        message = "(its message cannot be shown)"
    if isinstance(error, Later):
        return Ending("later", message, max(0, error.after // timedelta(milliseconds=1)))
    if isinstance(error, Failure):
        return Ending("gave_up" if isinstance(error, GiveUp) else "failed", message)
    if isinstance(error, asyncio.CancelledError) and attempt.stop_reason:
        return Ending("failed", "the handler's task was cancelled")
    attempt.write("stderr", "".join(traceback.format_exception(type(error), error, error.__traceback__)))
    return Ending("failed", f"{type(error).__name__}: {message}".removesuffix(": "))


def as_recorded(attempt: Attempt, ending: Ending) -> Ending:
    """After a request to stop, any failure is recorded under the reason."""
    if not attempt.stop_reason or ending.outcome == "succeeded":
        return ending
    return Ending("cancelled" if attempt.stop_reason is Stop.KILLED else attempt.stop_reason.value, ending.message)


class Threads:
    """As many threads as there are calls at once.

    Unlike those of a ThreadPoolExecutor, they do not keep the process from exiting. Each starts the next, since
    starting one waits for the interpreter's lock, which the executor's thread cannot afford while handlers spin.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._idle = 0
        self._complaints = Complaints()
        self._add_thread()

    def submit(self, call: Callable[[], None]) -> None:
        self._calls.put(call)

    def close(self) -> None:
        self._calls.put(None)

    def _count_idle(self, change: int) -> int:
        with self._lock:
            self._idle += change
            return self._idle

    def _add_thread(self) -> None:
        self._count_idle(+1)
        try:
            threading.Thread(target=self._work, name="jetjob-handler", daemon=True).start()
        except RuntimeError as error:
            self._count_idle(-1)
            self._complaints.add("plain handlers must wait for a thread; lower the concurrency", error)

    def _work(self) -> None:
        while call := self._calls.get():
            if not self._count_idle(-1):
                self._add_thread()
            contextvars.Context().run(call)
            self._count_idle(+1)
        self.close()
