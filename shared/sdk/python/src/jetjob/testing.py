"""For calling a handler in a test, with no server."""

from __future__ import annotations

import time
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any
from uuid import uuid4

from msgspec import UNSET

from ._context import STOP_WITHIN, Attempt, Context, Stop
from ._logs import split_lines
from ._steps import to_json
from ._wire import Grant, GrantedStep, Parent, Script, decode

__all__ = ["FakeContext"]


class FakeContext(Context):
    """A context that keeps what the handler logs in `lines`, and its progress in `reported`."""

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
        )
        if item is not UNSET:
            grant.step = GrantedStep(step or "step", 0, to_json(item).decode(), item_index)
        elif step or inputs is not None:
            grant.step = GrantedStep(step or "step", 0)
        given = to_json(dict(inputs or {})).decode() if grant.step else None
        self.lines: list[str] = []
        self.reported: list[tuple[float, str]] = []
        super().__init__(Attempt(grant, executor_name, lambda _, text: self.lines.extend(split_lines(text)), given))

    @property
    def output(self) -> Any:
        """What the handler set, as a later step would read it with no type. None if it set nothing."""
        return decode(self._attempt.output or b"null")

    def progress(self, percent: float, message: str = "") -> None:
        self.reported.append((percent, message))

    def cancel(self, reason: Stop = Stop.KILLED) -> None:
        """Asks the handler to stop. For an async handler, also cancel its task, as the executor does."""
        self._attempt.ask_to_stop(reason, time.monotonic() + STOP_WITHIN)
