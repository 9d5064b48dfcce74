"""For calling a handler in a test, with no server."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import time
from collections.abc import Awaitable, Mapping
from concurrent.futures import Future
from datetime import datetime, timedelta, timezone
from typing import Any
from uuid import uuid4

from msgspec import UNSET

from ._context import STOP_WITHIN, Attempt, Context, Stop, current
from ._logs import split_lines
from ._runner import Ending, Handler, as_recorded, raised, returned
from ._steps import to_json
from ._tasks import NewTask
from ._wire import Grant, GrantedStep, Parent, Response, Script, Task, TaskStatus, decode

__all__ = ["Ending", "FakeContext"]


class FakeContext(Context):
    """A context that keeps what the handler logs in `lines`, and its progress in `reported`.

    It also keeps `checkpoints`, and `scheduled_tasks` and `cancelled_tasks`, each of which is paired with its job.
    """

    def __init__(
        self,
        params: str = "",
        *,
        job: str = "app/job",
        attempt: int = 1,
        scheduled_at: datetime | None = None,
        scheduled_local: datetime | None = None,
        tz: str = "UTC",
        shard_index: int = 0,
        shard_total: int = 1,
        idempotency_key: str | None = None,
        fencing_token: int = 1,
        parent: Parent | None = None,
        script: Script | None = None,
        executor_name: str = "test",
        step: str | None = None,
        inputs: Mapping[str, object] | None = None,
        item: object = UNSET,
        item_index: int = 0,
        task: str | None = None,
        checkpoint: str | None = None,
    ) -> None:
        """Of `scheduled_at` and `scheduled_local`, one is enough. So is one of `step`, `inputs` and `item`."""
        run_id = uuid4()
        scheduled_at = scheduled_at or (scheduled_local and scheduled_local.astimezone(timezone.utc))
        grant = Grant(
            attempt="",
            handler="",
            number=attempt,
            run_id=run_id,
            job=job,
            params=params,
            scheduled_at=scheduled_at,
            scheduled_local=scheduled_local or scheduled_at,
            tz=tz,
            shard_index=shard_index,
            shard_total=shard_total,
            idempotency_key=idempotency_key or f"{job}/{scheduled_at or run_id}/{shard_index}",
            fencing_token=fencing_token,
            parent=parent,
            script=script,
            task=task,
            checkpoint=checkpoint,
        )
        if item is not UNSET:
            grant.step = GrantedStep(step or "step", 0, to_json(item).decode(), item_index)
        elif step or inputs is not None:
            grant.step = GrantedStep(step or "step", 0)
        given = to_json(dict(inputs or {})).decode() if grant.step else None
        self.lines: list[str] = []
        self.reported: list[tuple[float, str]] = []
        self.checkpoints: list[str] = []
        self.scheduled_tasks: list[tuple[str, NewTask]] = []
        self.cancelled_tasks: list[tuple[str, str]] = []
        self._known: dict[str, dict[str, Task]] = {}
        super().__init__(
            Attempt(grant, executor_name, lambda _, text: self.lines.extend(split_lines(text)), self._ask, given)
        )

    def run(self, handler: Handler) -> Ending:
        """Calls a handler, plain or async, and gives the `outcome`, `message` and `after_ms` of its attempt."""

        def call() -> Ending:
            current.set(self._attempt)
            try:
                value = handler(self)
                return asyncio.run(self._finish(value)) if inspect.isawaitable(value) else returned(value)
            except BaseException as error:
                return raised(self._attempt, error)

        return as_recorded(self._attempt, contextvars.copy_context().run(call))

    async def arun(self, handler: Handler) -> Ending:
        """`run` for a test that is async itself."""

        async def call() -> object:
            current.set(self._attempt)
            value = handler(self)
            return await value if inspect.isawaitable(value) else value

        return as_recorded(self._attempt, await asyncio.create_task(self._finish(call())))

    @property
    def output(self) -> Any:
        """What the handler set, as a later step would read it with no type. None if it set nothing."""
        return decode(self._attempt.output or b"null")

    def progress(self, percent: float, message: str = "") -> None:
        self.reported.append((percent, message))

    def cancel(self, reason: Stop = Stop.KILLED) -> None:
        """Asks the handler to stop. For an async handler, also cancel its task, as the executor does."""
        self._attempt.ask_to_stop(reason, time.monotonic() + STOP_WITHIN)

    async def _finish(self, value: Awaitable[object]) -> Ending:
        try:
            return returned(await value)
        except BaseException as error:
            return raised(self._attempt, error)

    def _ask(self, kind: str, fields: Any) -> Future[Response]:
        answer: Future[Response] = Future()
        if kind == "checkpoint":
            self.checkpoints.append(fields["text"])
        answer.set_result(Response([] if kind == "checkpoint" else self._tasks(kind, fields["job"], fields)))
        return answer

    def _tasks(self, kind: str, job: str, fields: Any) -> list[Task]:
        """Every change wins. Reading finds only what this handler has changed."""
        known = self._known.setdefault(job, {})
        if kind == "list_tasks":
            return sorted((it for it in known.values() if it.status is TaskStatus.PENDING), key=lambda it: str(it.at))
        keys = fields.get("keys") or [task["key"] for task in fields["tasks"]]
        for task in fields.get("tasks", ()):
            at = datetime.fromisoformat(task["at"]) if "at" in task else None
            after = timedelta(milliseconds=task.get("after_ms", 0))
            new = NewTask(task["key"], at, None if at else after, task.get("params"), task.get("pool_key"))
            self.scheduled_tasks.append((job, new))
            due = at or datetime.now(timezone.utc) + after
            known[new.key] = Task(new.key, TaskStatus.PENDING, due, new.params, new.pool_key)
        if kind == "cancel_tasks":
            self.cancelled_tasks += [(job, key) for key in keys]
            known.update({key: Task(key, TaskStatus.CANCELLED) for key in keys})
        return [known.get(key, Task(key, TaskStatus.UNKNOWN)) for key in keys]
