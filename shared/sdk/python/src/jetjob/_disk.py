"""The data directory. It has the Rust SDK's layout, so that either can take over from the other.

    executor.lock
    results/APP.CLUSTER/INSTANCE/N.jsonl    {"format":1}, then one result to a line

An instance's folder exists from its start, so that its successor knows whom it replaces.
"""

import contextlib
import fcntl
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from msgspec import Struct

from ._complaints import Complaints, log
from ._errors import Error
from ._wire import NAME, UNREADABLE, Report, decode, encode

FILE_FORMAT = 1

held_locks: set[int] = set()


def close_inherited_locks() -> None:
    """A process pool's workers outlive a parent that is killed, and would keep its successor out."""
    while held_locks:
        os.close(held_locks.pop())


os.register_at_fork(after_in_child=close_inherited_locks)


class Header(Struct):
    format: int


class Saved(Struct):
    callback: str
    report: Report


class Disk:
    """Holds the directory's lock, and brings its files up to date on a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path = self._folder = path
        with explained(path):
            path.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = os.open(path / "executor.lock", os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(self._lock)
                raise Error(
                    f"another executor is using the data directory {path}: give this one another data directory or name"
                ) from None
        held_locks.add(self._lock)
        self._wanted: dict[int, list[Saved]] = {}
        self._written: set[int] = set()
        self._predecessors: list[Path] = []
        self._predecessors_are_done = False
        self._is_closing = False
        self._changed = threading.Event()
        self._writer = threading.Thread(target=self._write_changes, name="jetjob-disk", daemon=True)
        self._writer.start()

    def open(self, app: str, cluster: UUID, instance: str) -> dict[str, list[Saved]]:
        """Returns what each earlier instance left for this app and cluster, newest first."""
        ours = self._path / "results" / f"{app}.{cluster}"
        with explained(ours):
            ours.mkdir(0o700, parents=True, exist_ok=True)
            for other in ours.parent.iterdir():
                if other != ours and any(other.glob("*/*.jsonl")):
                    log.warning("%s is set aside: its results belong to another cluster or app", other)
            folders = [folder for folder in ours.iterdir() if folder.is_dir() and NAME.fullmatch(folder.name)]
            self._predecessors = sorted(folders, key=lambda folder: folder.stat().st_mtime, reverse=True)
            left = {folder.name: list(read_folder(folder)) for folder in self._predecessors}
            self._folder = ours / instance
            self._folder.mkdir(0o700)
            for parent in (ours, ours.parent, self._path):
                sync(parent)
        if count := sum(map(len, left.values())):
            log.info("sending %d results that an earlier executor left in %s", count, self._path)
        return left

    def keep(self, files: dict[int, list[Saved]]) -> None:
        """Has these files written, and any others of this instance removed."""
        self._wanted = files
        self._changed.set()

    def forget_predecessors(self) -> None:
        self._predecessors_are_done = True
        self._changed.set()

    def close(self, timeout: float) -> None:
        """Fails if a result is neither in NATS nor on the disk."""
        self._is_closing = True
        self._changed.set()
        self._writer.join(timeout)
        if not self._written.issuperset(self._wanted):
            raise Error(f"results are lost: NATS did not take them, and they could not be saved in {self._path}")

    def unlock(self) -> None:
        held_locks.remove(self._lock)
        # Closing is not enough while a child process is between fork and exec.
        fcntl.flock(self._lock, fcntl.LOCK_UN)
        os.close(self._lock)

    def _write_changes(self) -> None:
        complaints, is_last, retry_after = Complaints(), False, None
        while not is_last:
            self._changed.wait(retry_after)
            self._changed.clear()
            is_last, wanted, retry_after = self._is_closing, self._wanted, None
            try:
                self._remove_stored(wanted)
            except OSError as error:
                complaints.add("results that are stored stay on the disk, and will be sent again", error)
            try:
                for file in wanted.keys() - self._written:
                    self._write(file, wanted[file])
            except OSError as error:
                complaints.add("unsent results are kept only in memory", error)
                retry_after = 1.0

    def _remove_stored(self, wanted: dict[int, list[Saved]]) -> None:
        # Not synced: a result that comes back after a power cut is a repeat, which the owner ignores.
        for file in self._written - wanted.keys():
            self._written.remove(file)
            self._file(file).unlink(missing_ok=True)
        while self._predecessors_are_done and self._predecessors:
            shutil.rmtree(self._predecessors.pop())

    def _write(self, file: int, results: list[Saved]) -> None:
        self._file(file).write_bytes(b"".join(encode(line) + b"\n" for line in (Header(FILE_FORMAT), *results)))
        sync(self._file(file))
        sync(self._folder)
        self._written.add(file)

    def _file(self, file: int) -> Path:
        return self._folder / f"{file:012}.jsonl"


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot use {error.filename or path} for the data directory: {error.strerror}") from None


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_folder(folder: Path) -> Iterator[Saved]:
    for path in sorted(folder.glob("*.jsonl")):
        for number, line in enumerate(path.read_bytes().splitlines(), 1):
            try:
                if number > 1:
                    yield decode(line, type=Saved)
                elif (found := decode(line, type=Header).format) > FILE_FORMAT:
                    raise Error(f"{path} was written in format {found} by a newer executor: upgrade this one")
            except UNREADABLE:
                log.warning("skipped line %d of %s, which was not written whole", number, path)
