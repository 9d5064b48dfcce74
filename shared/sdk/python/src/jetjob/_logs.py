"""Log lines, from a handler's thread until JetStream has stored them."""

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import partial

from msgspec import Raw

from ._outbox import Outbox
from ._wire import KIB, LIST_BYTES, LIST_ITEMS, MIB, Grant, LogChunk, LogLine, Source, encode, head, utf8

LINE_BYTES = 16 * KIB
# What a short line counts for against an attempt's limit, since each line is stored with a time.
LEAST_LINE_COST = 16
# A chunk as JSON, at most, without its lines.
CHUNK_BYTES = 224
# Handlers wait above this, unless a list has been unacknowledged for the time below.
BEHIND_BYTES = 4 * MIB
STALLED_AFTER = 3.0
# Lines are dropped above this, and the notes that say so above the next.
BUFFER_BYTES = 32 * MIB
NOTES_BYTES = BUFFER_BYTES + 4 * MIB
IN_FLIGHT_LISTS = 256
IN_FLIGHT_BYTES = 2 * MIB


@dataclass(eq=False)
class AttemptLog:
    grant: Grant
    lines: int = 0
    spent: int = 0
    dropped: int = 0
    unsent_chunks: int = 0
    takes_lines: bool = True


@dataclass
class Batch:
    chunks: dict[AttemptLog, LogChunk] = field(default_factory=dict)
    lines: int = 0
    size: int = 0


def split_lines(text: str) -> list[str]:
    """Breaks at line feeds, and between the drawings of a progress bar. An empty text is one line."""
    lines = text.removesuffix("\n").split("\n")
    return [drawing for line in lines for drawing in re.split("\r+", line.strip("\r"))]


def pieces(text: str) -> Iterator[bytes]:
    for line in split_lines(text):
        data, start = utf8(line), 0
        while len(data) - start > LINE_BYTES:
            yield (piece := head(data[start : start + LINE_BYTES + 1], LINE_BYTES))
            start += len(piece)
        yield data[start:]


class Logs:
    def __init__(
        self, app: str, limit: int, outbox: Outbox, wake: Callable[[], None], on_flushed: Callable[[str], None]
    ) -> None:
        """`on_flushed` is told of each attempt that has no more unsent lines."""
        self.size = 0
        self._pid = os.getpid()
        self._app = app
        self._limit = limit
        self._outbox = outbox
        self._wake = wake
        self._on_flushed = on_flushed
        self._changed = threading.Condition()
        self._is_flowing = False
        self._gathered: dict[str, deque[Batch]] = {}
        # When each job's list was first sent, oldest first.
        self._in_flight: dict[str, float] = {}
        self._in_flight_size = 0

    def write(self, log: AttemptLog, source: Source, text: str) -> None:
        """The only method that handlers' threads call."""
        # In a forked child, no thread would release the lock or make room.
        if os.getpid() != self._pid:
            return
        at = datetime.now(timezone.utc)
        for line in pieces(text):
            with self._changed:
                while log.takes_lines and self._is_flowing and self.size > BEHIND_BYTES:
                    self._changed.wait()
                if not log.takes_lines:
                    return
                if self.size >= BUFFER_BYTES:
                    log.dropped += 1
                else:
                    self._write_line(log, source, line, at)

    def close(self, log: AttemptLog) -> bool:
        """Ends an attempt's log, and says whether some of it is unsent."""
        with self._changed:
            log.takes_lines = False
            self._note_dropped(log)
            return log.unsent_chunks > 0

    def pause(self) -> None:
        """Nothing is sent for now, so handlers must not wait for it."""
        with self._changed:
            self._is_flowing = False
            self._changed.notify_all()

    def send(self, now: float) -> None:
        with self._changed:
            for job in [job for job in self._gathered if job not in self._in_flight]:
                if len(self._in_flight) >= IN_FLIGHT_LISTS or self._in_flight_size >= IN_FLIGHT_BYTES:
                    break
                batches = self._gathered.pop(job)
                batch = batches.popleft()
                if batches:
                    # It goes to the back, so that jobs take turns.
                    self._gathered[job] = batches
                self._in_flight[job] = now
                self._in_flight_size += batch.size
                subject, payload = f"jetjob.log.{self._app}.{job}", encode(list(batch.chunks.values()))
                self._outbox.store("log", subject, payload, partial(self._stored, job, batch))
            self._is_flowing = now - next(iter(self._in_flight.values()), now) < STALLED_AFTER
            if self.size <= BEHIND_BYTES or not self._is_flowing:
                self._changed.notify_all()

    def _stored(self, job: str, batch: Batch) -> None:
        with self._changed:
            del self._in_flight[job]
            self._in_flight_size -= batch.size
            self.size -= batch.size
            for log in batch.chunks:
                log.unsent_chunks -= 1
                if not log.unsent_chunks:
                    self._on_flushed(log.grant.attempt)

    def _write_line(self, log: AttemptLog, source: Source, line: bytes, at: datetime) -> None:
        self._note_dropped(log)
        room = max(0, self._limit - log.spent)
        log.spent += max(len(line) + 1, LEAST_LINE_COST)
        log.takes_lines = room > 0 and len(line) <= room
        if (kept := head(line, room)) or log.takes_lines:
            self._append(log, LogLine(at, kept.decode(), source))
        if not log.takes_lines:
            self._note(log, f"[log cut: the attempt reached its limit of {self._limit} bytes]")

    def _note_dropped(self, log: AttemptLog) -> None:
        if log.dropped:
            self._note(log, f"[{log.dropped} lines dropped: NATS was away or could not keep up]")
            log.dropped = 0

    def _note(self, log: AttemptLog, text: str) -> None:
        if self.size < NOTES_BYTES:
            self._append(log, LogLine(datetime.now(timezone.utc), text, "executor"))

    def _append(self, log: AttemptLog, line: LogLine) -> None:
        grant, encoded = log.grant, encode(line)
        # Without its app, which for a step may be another than the executor's.
        job = grant.job.partition("/")[2]
        if job not in self._gathered and job not in self._in_flight:
            self._wake()
        batches = self._gathered.setdefault(job, deque())
        if not batches or batches[-1].lines >= LIST_ITEMS or batches[-1].size >= LIST_BYTES:
            batches.append(Batch())
        batch, size = batches[-1], len(encoded) + 1
        if log not in batch.chunks:
            chunk = batch.chunks[log] = LogChunk(grant.run_id, grant.shard_index, grant.number, log.lines, [])
            if grant.step:
                chunk.step, chunk.item = grant.step.name, grant.step.item_index
            log.unsent_chunks += 1
            size += CHUNK_BYTES
        batch.chunks[log].lines.append(Raw(encoded))
        log.lines += 1
        batch.lines += 1
        batch.size += size
        self.size += size
