"""Results, from a handler's end until JetStream has stored them."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from msgspec import Raw

from ._disk import Saved
from ._outbox import Outbox
from ._wire import LIST_BYTES, LIST_ITEMS, MIB, Callback, Report, encode

SAVE_AFTER = 0.2
WAIT_FOR_LOG = 1.0
UNSENT_RESULTS = 10_000
UNSENT_OUTPUT_BYTES = 64 * MIB

# A callback subject, and the instance that held the attempts.
Lane = tuple[str, str]


@dataclass
class Result:
    saved: Saved
    since: float
    file: int | None = None


def output_size(report: Report) -> int:
    return len(report.output.encode()) if report.output else 0


class Results:
    def __init__(self, instance: str, outbox: Outbox, keep: Callable[[dict[int, list[Saved]]], None]) -> None:
        """`keep` is told which files should be on the disk, whenever that changes."""
        self.own: dict[str, Result] = {}
        self.inherited = 0
        self._output_bytes = 0
        self._instance = instance
        self._outbox = outbox
        self._keep = keep
        self._gathered: defaultdict[Lane, deque[Saved]] = defaultdict(deque)
        self._in_flight: set[Lane] = set()
        self._behind_log: dict[str, Result] = {}
        self._unsaved: dict[str, Result] = {}
        self._files: dict[int, list[Saved]] = {}
        self._unsent_in_file: dict[int, int] = {}
        self._last_file = 0

    def __len__(self) -> int:
        return len(self.own) + self.inherited

    def is_full(self) -> bool:
        """Whether so much is unsent that the executor must take no more work."""
        return len(self) >= UNSENT_RESULTS or self._output_bytes >= UNSENT_OUTPUT_BYTES

    def inherit(self, instance: str, saved: Saved) -> None:
        self.inherited += 1
        self._output_bytes += output_size(saved.report)
        self._gathered[saved.callback, instance].append(saved)

    def add(self, callback: str, report: Report, now: float, *, behind_log: bool = False) -> None:
        attempt = report.attempt
        self._output_bytes += output_size(report)
        self.own[attempt] = self._unsaved[attempt] = self._behind_log[attempt] = Result(Saved(callback, report), now)
        if not behind_log:
            self.release(attempt)

    def release(self, attempt: str) -> None:
        """Lets a result go that waited for its attempt's log."""
        if result := self._behind_log.pop(attempt, None):
            self._gathered[result.saved.callback, self._instance].append(result.saved)

    def expire(self, now: float) -> None:
        for attempt in [attempt for attempt, result in self._behind_log.items() if now - result.since >= WAIT_FOR_LOG]:
            self.release(attempt)
        if self._unsaved and now - next(iter(self._unsaved.values())).since >= SAVE_AFTER:
            self.save()

    def save(self) -> None:
        """Saves all that is not saved yet in one file, so that there are at most a few files a second."""
        if self._unsaved:
            file = self._last_file = self._last_file + 1
            for result in self._unsaved.values():
                result.file = file
            self._files[file] = [result.saved for result in self._unsaved.values()]
            self._unsent_in_file[file] = len(self._unsaved)
            self._unsaved.clear()
            self._keep(self._files.copy())

    def send(self) -> None:
        for lane in self._gathered.keys() - self._in_flight:
            gathered, size, output_bytes = self._gathered[lane], 0, 0
            attempts: list[str] = []
            reports = []
            while gathered and len(attempts) < LIST_ITEMS and size < LIST_BYTES:
                report = gathered.popleft().report
                attempts.append(report.attempt)
                reports.append(Raw(encoded := encode(report)))
                size += len(encoded)
                output_bytes += output_size(report)
            if not gathered:
                del self._gathered[lane]
            self._in_flight.add(lane)
            subject, instance = lane
            payload = encode(Callback(instance, reports))
            self._outbox.store("callback", subject, payload, partial(self._stored, lane, attempts, output_bytes))

    def _stored(self, lane: Lane, attempts: list[str], output_bytes: int) -> None:
        self._in_flight.remove(lane)
        self._output_bytes -= output_bytes
        if lane[1] != self._instance:
            self.inherited -= len(attempts)
            return
        for attempt in attempts:
            if (file := self.own.pop(attempt).file) is None:
                del self._unsaved[attempt]
                continue
            self._unsent_in_file[file] -= 1
            if not self._unsent_in_file[file]:
                del self._unsent_in_file[file], self._files[file]
                self._keep(self._files.copy())
