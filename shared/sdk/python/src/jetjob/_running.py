"""Handlers that have started: their timeouts and leases, and requests to stop."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from msgspec import Raw

from ._asks import Ask
from ._context import STOP_WITHIN, Attempt, Stop
from ._logs import AttemptLog
from ._runner import Ending, as_recorded
from ._wire import KIB, OUTPUT_BYTES, RESULT_BYTES, Grant, Report, cut, encode

# An interrupted handler's task is cancelled a second time after this.
INSIST_AFTER = STOP_WITHIN + 1
PROGRESS_LIST_BYTES = 48 * KIB


@dataclass
class Run:
    ask: Ask
    attempt: Attempt
    log: AttemptLog
    asked_at: float
    timeout_at: float
    # Endless if there is none, and again once it has run low: a handler that was told to stop is not told to go on.
    lease: float
    insist_at: float = math.inf


def seconds(milliseconds: float | None) -> float:
    return math.inf if milliseconds is None else max(0, milliseconds) / 1000


def reserve(lease: float) -> float:
    """The last part of a lease, which is kept for stopping."""
    return min(lease / 3, STOP_WITHIN)


class Running:
    def __init__(self, cancel_task: Callable[[Attempt], None]) -> None:
        self.runs: dict[str, Run] = {}
        self.shortest_lease = math.inf
        self._cancel_task = cancel_task
        # Those with a deadline of some kind.
        self._timed: dict[str, Run] = {}
        # When the newest stored heartbeat was sent.
        self._renewed_at = -math.inf
        self._progress_turn = 0

    def lease_is_spent(self, grant: Grant, asked_at: float, now: float) -> bool:
        """Whether a handler would be told to stop as soon as it started."""
        lease = seconds(grant.lease_ms)
        return now >= max(asked_at, self._renewed_at) + lease - reserve(lease)

    def add(self, ask: Ask, attempt: Attempt, log: AttemptLog, asked_at: float, now: float) -> None:
        timeout, lease = seconds(attempt.grant.timeout_ms), seconds(attempt.grant.lease_ms)
        run = self.runs[ask.attempt] = Run(ask, attempt, log, asked_at, now + timeout, lease)
        if min(timeout, lease) < math.inf:
            self._timed[ask.attempt] = run
            self.shortest_lease = min(self.shortest_lease, lease)

    def renew_leases(self, sent_at: float, now: float) -> None:
        # A lease that ran low before this answer, as in a pause of the process, is not renewed by it.
        self.expire(now)
        self._renewed_at = max(self._renewed_at, sent_at)

    def cancel(self, attempt: str, reason: Stop, now: float) -> None:
        if run := self.runs.get(attempt):
            self._ask_to_stop(run, reason, now + STOP_WITHIN)

    def interrupt_all(self, now: float) -> None:
        for run in self.runs.values():
            self._ask_to_stop(run, Stop.INTERRUPTED, now + STOP_WITHIN)
            run.insist_at = min(run.insist_at, now + INSIST_AFTER)
        self._timed = self.runs.copy()

    def expire(self, now: float) -> None:
        for run in self._timed.values():
            if now >= run.timeout_at:
                self._ask_to_stop(run, Stop.TIMED_OUT, now + STOP_WITHIN)
                run.timeout_at = math.inf
            end = max(run.asked_at, self._renewed_at) + run.lease
            if now >= end - (kept := reserve(run.lease)):
                self._ask_to_stop(run, Stop.DISCONNECTED, end - kept / 4)
                run.lease, run.insist_at = math.inf, min(run.insist_at, end - kept / 4)
            if now >= run.insist_at:
                self._cancel_task(run.attempt)
                run.insist_at = math.inf
        self.shortest_lease = min((run.lease for run in self._timed.values()), default=math.inf)

    def end(self, attempt: Attempt, ending: Ending) -> tuple[Run, Report]:
        grant, (outcome, message, after_ms) = attempt.grant, as_recorded(attempt, ending)
        run = self.runs.pop(grant.attempt)
        self._timed.pop(grant.attempt, None)
        shard_ignored = grant.shard_total > 1 and not attempt.shard_read
        report = Report(grant.attempt, run.ask.nonce, outcome, cut(message, RESULT_BYTES), after_ms, shard_ignored)
        if (output := attempt.output) and outcome == "succeeded":
            if len(output) > OUTPUT_BYTES:
                report.output_bytes = len(output)
            else:
                report.output = output.decode()
        return run, report

    def progress(self) -> list[Raw]:
        """As much as fits in a heartbeat. If that is not all, attempts take turns."""
        waiting = [(name, run.attempt.progress) for name, run in self.runs.items() if run.attempt.progress]
        first, size, listed = self._progress_turn % max(1, len(waiting)), 0, []
        for entry in waiting[first:] + waiting[:first]:
            size += len(encoded := encode(entry))
            if size > PROGRESS_LIST_BYTES:
                break
            listed.append(Raw(encoded))
        self._progress_turn = first + len(listed)
        return listed

    def _ask_to_stop(self, run: Run, reason: Stop, by: float) -> None:
        is_first = run.attempt.stop_reason is None
        run.attempt.ask_to_stop(reason, by)
        if is_first:
            self._cancel_task(run.attempt)
