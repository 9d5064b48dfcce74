"""What a handler sees of its attempt."""

from __future__ import annotations

import asyncio
import enum
import logging
import math
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar, overload
from uuid import UUID

from ._errors import Failure
from ._requests import Requester
from ._steps import read, read_input, to_json
from ._tasks import Tasks
from ._wire import Grant, Parent, Progress, Script, Source, cut

STOP_WITHIN = 5.0
PROGRESS_BYTES = 256

T = TypeVar("T")


class Stop(str, enum.Enum):
    """Why a handler is asked to stop."""

    KILLED = "killed"
    """The run was killed, or covered by a later one."""
    TIMED_OUT = "timed_out"
    """The job's `timeout` has passed."""
    INTERRUPTED = "interrupted"
    """The executor is shutting down, and its grace period is over."""
    DISCONNECTED = "disconnected"
    """The job says `on_disconnect: cancel`, and NATS has been away for too long."""

    def __str__(self) -> str:
        return self.value


@dataclass(eq=False)
class Attempt:
    """What a handler and the executor's thread share."""

    grant: Grant
    executor_name: str
    write: Callable[[Source, str], None]
    ask: Requester
    # Of a step, as JSON. Its items share the one text.
    inputs: str | None = None
    output: bytes | None = None
    progress: Progress | None = None
    shard_read: bool = False
    stop_reason: Stop | None = None
    stop_by: float = math.inf
    stopping: threading.Event = field(default_factory=threading.Event)

    def ask_to_stop(self, reason: Stop, by: float) -> None:
        self.stop_by = min(self.stop_by, by)
        self.stop_reason = self.stop_reason or reason
        self.stopping.set()


current: ContextVar[Attempt | None] = ContextVar("jetjob_attempt", default=None)


class Context:
    """What a handler knows of its attempt, and its way to the log. Any thread may use it."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._grant = attempt.grant

    def __repr__(self) -> str:
        return f"<jetjob.Context of {self.job}, run {self.run_id}, attempt {self.attempt}>"

    @property
    def run_id(self) -> UUID:
        return self._grant.run_id

    @property
    def job(self) -> str:
        """`APP/NAME`."""
        return self._grant.job

    @property
    def attempt(self) -> int:
        """From 1, for each step, item and shard."""
        return self._grant.number

    @property
    def params(self) -> str:
        return self._grant.params

    @property
    def scheduled_at(self) -> datetime | None:
        """The due time, in UTC. A run by hand may have none, and then neither have its children."""
        return self._grant.scheduled_at

    @property
    def scheduled_local(self) -> datetime | None:
        """The due time with the offset of the schedule's zone. Take the day or month that is meant from this."""
        return self._grant.scheduled_local

    @property
    def tz(self) -> str | None:
        """The name of the schedule's zone, such as `Asia/Shanghai`."""
        return self._grant.tz

    @property
    def shard_index(self) -> int:
        """From 0. A run with several shards gets a warning if its handler reads neither this nor the total."""
        self._attempt.shard_read = True
        return self._grant.shard_index

    @property
    def shard_total(self) -> int:
        self._attempt.shard_read = True
        return self._grant.shard_total

    @property
    def idempotency_key(self) -> str:
        """The same for every attempt and rerun of one tick and shard."""
        return self._grant.idempotency_key

    @property
    def fencing_token(self) -> int:
        """Higher with every start of this job. Below 2**53."""
        return self._grant.fencing_token

    @property
    def traceparent(self) -> str | None:
        """The attempt's span in W3C Trace Context, while the admins have tracing on."""
        return self._grant.traceparent

    @property
    def executor_name(self) -> str:
        return self._attempt.executor_name

    @property
    def parent(self) -> Parent | None:
        """The run whose success started this one."""
        return self._grant.parent

    @property
    def script(self) -> Script | None:
        """Present for a handler that is registered as `script:LANGUAGE`."""
        return self._grant.script

    @property
    def task(self) -> str | None:
        """The key of the task that this run is for."""
        return self._grant.task

    @property
    def tasks(self) -> Tasks:
        """For scheduling and cancelling this app's tasks."""
        return Tasks(self._attempt.ask)

    @property
    def checkpoint(self) -> str | None:
        """The last that an earlier attempt of this shard or item saved."""
        return self._grant.checkpoint

    def save_checkpoint(self, text: str) -> None:
        """Keeps up to 16 KiB for the next attempt. Returns once that is stored, or raises `RequestError`.

        It works also after the handler was asked to stop.
        """
        self._attempt.ask("checkpoint", {"attempt": self._grant.attempt, "text": text}).result()

    async def asave_checkpoint(self, text: str) -> None:
        """`save_checkpoint` for async handlers."""
        await asyncio.wrap_future(self._attempt.ask("checkpoint", {"attempt": self._grant.attempt, "text": text}))

    @property
    def step(self) -> str | None:
        """The step's name, in a workflow."""
        return self._grant.step.name if self._grant.step else None

    @property
    def item_index(self) -> int | None:
        """The item's position from 0, under `for_each`."""
        return self._grant.step.item_index if self._grant.step else None

    # The second form of each is for what is no class, such as `int | None`.
    @overload
    def input(self, name: str, type: type[T]) -> T: ...
    @overload
    def input(self, name: str, type: Any = ...) -> Any: ...
    def input(self, name: str, type: Any = Any) -> Any:
        """The output of one of the `after` steps, or None if it gave none. Raises `Failure` unless it fits `type`."""
        return read_input(self._inputs(), name, type)

    @overload
    def inputs(self, type: type[T]) -> T: ...
    @overload
    def inputs(self, type: Any = ...) -> Any: ...
    def inputs(self, type: Any = Any) -> Any:
        """The outputs of all `after` steps by name. Raises `Failure` unless they fit `type`."""
        return read("the inputs", self._inputs(), type)

    @overload
    def item(self, type: type[T]) -> T: ...
    @overload
    def item(self, type: Any = ...) -> Any: ...
    def item(self, type: Any = Any) -> Any:
        """This attempt's element of the list, under `for_each`. Raises `Failure` unless it fits `type`."""
        if not self._grant.step or self._grant.step.item is None:
            raise Failure("there is no item: this is not a step with for_each")
        return read("the item", self._grant.step.item, type)

    def set_output(self, value: object) -> None:
        """What later steps get if this attempt succeeds. The last call counts. Does nothing outside a step."""
        if self._grant.step:
            self._attempt.output = to_json(value)

    def _inputs(self) -> str:
        if self._attempt.inputs is None:
            raise Failure("there are no inputs: this is not a step of a workflow")
        return self._attempt.inputs

    def log(self, text: object, *, stderr: bool = False) -> None:
        """Adds one or more lines to the attempt's log. Has no effect once the handler has ended.

        Like `print` to a pipe, it waits while the log is far behind, but not for a NATS that is away.
        """
        self._attempt.write("stderr" if stderr else "stdout", str(text))

    def progress(self, percent: float, message: str = "") -> None:
        """Shown with the attempt from the next heartbeat on."""
        self._attempt.progress = Progress(int(max(0, min(percent, 100))), cut(message, PROGRESS_BYTES))

    @property
    def cancelled(self) -> bool:
        """Whether the handler has been asked to stop."""
        return self._attempt.stop_reason is not None

    @property
    def stop_reason(self) -> Stop | None:
        """The first reason for which the handler was asked to stop."""
        return self._attempt.stop_reason

    @property
    def stop_within(self) -> float:
        """The seconds left in which to end, once cancelled."""
        return max(0.0, min(self._attempt.stop_by - time.monotonic(), STOP_WITHIN))

    def wait_cancelled(self, timeout: float | None = None) -> bool:
        """A `time.sleep` for plain handlers that ends early when they are asked to stop. Returns `cancelled`."""
        return self._attempt.stopping.wait(timeout)


class LogHandler(logging.Handler):
    """Sends what is logged inside a handler to the log of its attempt: warnings and worse as stderr."""

    def filter(self, record: logging.LogRecord) -> bool:
        # Here and not in `emit`, so that the rest of the program never waits for this handler's lock.
        return current.get() is not None and bool(super().filter(record))

    def emit(self, record: logging.LogRecord) -> None:
        try:
            if attempt := current.get():
                attempt.write("stderr" if record.levelno >= logging.WARNING else "stdout", self.format(record))
        except Exception:
            self.handleError(record)
