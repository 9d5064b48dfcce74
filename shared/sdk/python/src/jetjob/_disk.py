"""The data directory. It has the Rust SDK's layout, so that either can take over from the other.

    executor.lock
    results/APP.CLUSTER/INSTANCE/N.jsonl    {"format":1}, then one result to a line

An instance's folder exists from its start, so that its successor knows whom it replaces. It is made only under the
directory's lock, or a successor would take a live instance for a dead one.
"""

from __future__ import annotations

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
# How soon a failed write is tried again, and a deleted directory is noticed.
TEND_EVERY = 1.0
LOCK_FILE = "executor.lock"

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
        # A handler may change the working directory.
        self._path = self._folder = path.absolute()
        self._lock = lock(self._path)
        self._own: dict[int, list[Saved]] = {}
        self._inherited: dict[Path, list[Saved]] = {}
        self._written: set[Path] = set()
        self._predecessors: list[Path] = []
        self._predecessors_are_done = False
        self._is_damaged = False
        self._is_closing = False
        self._is_saved = False
        self._changed = threading.Event()
        self._writer = threading.Thread(target=self._write_changes, name="jetjob-disk", daemon=True)

    def open(self, app: str, cluster: UUID, instance: str) -> dict[str, list[Saved]]:
        """Returns what each earlier instance left for this app and cluster, newest first."""
        self._is_damaged = self._relock()
        ours = self._path / "results" / f"{app}.{cluster}"
        with explained(ours):
            ours.mkdir(0o700, parents=True, exist_ok=True)
            for other in ours.parent.iterdir():
                if other != ours and any(other.glob("*/*.jsonl")):
                    log.warning("%s is set aside: its results belong to another cluster or app", other)
            folders = [folder for folder in ours.iterdir() if folder.is_dir() and NAME.fullmatch(folder.name)]
            self._predecessors = sorted(folders, key=lambda folder: folder.stat().st_mtime, reverse=True)
            left: dict[str, list[Saved]] = {folder.name: [] for folder in self._predecessors}
            for file in sorted(file for folder in folders for file in folder.glob("*.jsonl")):
                self._inherited[file] = list(read_file(file))
                left[file.parent.name] += self._inherited[file]
            self._folder = ours / instance
            make_instance_folder(self._folder)
        if count := sum(map(len, left.values())):
            log.info("sending %d results that an earlier executor left in %s", count, self._path)
        self._written = set(self._inherited)
        self._writer.start()
        return left

    def keep(self, files: dict[int, list[Saved]]) -> None:
        """Has these files written, and any others of this instance removed."""
        self._own = files
        self._changed.set()

    def forget_predecessors(self) -> None:
        self._predecessors_are_done = True
        self._changed.set()

    def close(self, timeout: float) -> None:
        """Fails if a result is neither in NATS nor on the disk."""
        self._is_closing = True
        self._changed.set()
        if self._writer.is_alive():
            self._writer.join(timeout)
        if self._own and not self._is_saved:
            raise Error(f"results are lost: NATS did not take them, and they could not be saved in {self._path}")

    def unlock(self) -> None:
        unlock(self._lock)

    def _relock(self) -> bool:
        """Locks the directory anew if the locked file is no longer the one in it, and says whether it had to."""
        with contextlib.suppress(OSError):
            if os.path.samestat((self._path / LOCK_FILE).stat(), os.fstat(self._lock)):
                return False
        lost, self._lock = self._lock, lock(self._path)
        unlock(lost)
        return True

    def _write_changes(self) -> None:
        complaints, is_last = Complaints(), False
        while not is_last:
            self._changed.wait(TEND_EVERY)
            self._changed.clear()
            is_last = self._is_closing
            if self._predecessors_are_done:
                self._inherited = {}
            wanted = self._inherited | {self._folder / f"{file:012}.jsonl": saved for file, saved in self._own.items()}
            try:
                self._remove_stored(wanted)
            except OSError as error:
                complaints.add("results that are stored stay on the disk, and will be sent again", error)
            try:
                if wanted or not is_last:
                    self._tend(wanted)
                self._is_saved = is_last
            except (OSError, Error) as error:
                complaints.add("unsent results are kept only in memory", error)

    def _remove_stored(self, wanted: dict[Path, list[Saved]]) -> None:
        # Not synced: a result that comes back after a power cut is a repeat, which the owner ignores.
        for file in self._written - wanted.keys():
            self._written.remove(file)
            file.unlink(missing_ok=True)
        while self._predecessors_are_done and self._predecessors:
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(self._predecessors.pop())

    def _tend(self, wanted: dict[Path, list[Saved]]) -> None:
        """Makes what the disk lacks: the lock first, then the folder, then the files."""
        if self._relock() or not self._folder.is_dir():
            self._is_damaged = True
            self._written.clear()
            make_instance_folder(self._folder)
        if missing := {file for file in self._written if not file.exists()}:
            self._is_damaged = True
            self._written -= missing
        for file in wanted.keys() - self._written:
            write_file(file, wanted[file])
            self._written.add(file)
        if self._is_damaged:
            self._is_damaged = False
            log.warning(
                "the data directory %s was deleted or replaced: made it again, with the unsent results", self._path
            )


def lock(path: Path) -> int:
    with explained(path):
        path.mkdir(0o700, parents=True, exist_ok=True)
        descriptor = os.open(path / LOCK_FILE, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if not isinstance(error, BlockingIOError):
                raise
            raise Error(
                f"another executor is using the data directory {path}: give this one another data directory or name"
            ) from None
    held_locks.add(descriptor)
    return descriptor


def unlock(descriptor: int) -> None:
    held_locks.remove(descriptor)
    # Closing is not enough while a child process is between fork and exec.
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def make_instance_folder(folder: Path) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for parent in list(folder.parents)[:3]:
        sync(parent)


def write_file(file: Path, results: list[Saved]) -> None:
    if not file.parent.is_dir():
        make_instance_folder(file.parent)
    file.write_bytes(b"".join(encode(line) + b"\n" for line in (Header(FILE_FORMAT), *results)))
    sync(file)
    sync(file.parent)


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


def read_file(path: Path) -> Iterator[Saved]:
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if number > 1:
                yield decode(line, type=Saved)
            elif (found := decode(line, type=Header).format) > FILE_FORMAT:
                raise Error(f"{path} was written in format {found} by a newer executor: upgrade this one")
        except UNREADABLE:
            log.warning("skipped line %d of %s, which was not written whole", number, path)
