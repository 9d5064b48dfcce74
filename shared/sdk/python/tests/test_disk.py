import subprocess
import sys
from uuid import uuid4

import pytest
from conftest import CALLBACK, wait_until

from jetjob import Error
from jetjob._disk import Disk, Saved
from jetjob._wire import Report

CLUSTER = uuid4()
SAVED = Saved(CALLBACK, Report("3-1-0-1", 4, "succeeded", "对账单\n"))


def visit(path, instance, files, cluster=CLUSTER):
    disk = Disk(path)
    try:
        left = disk.open("billing", cluster, instance)
        disk.keep(files)
        return left
    finally:
        disk.close(60)
        disk.unlock()


def test_a_successor_reads_whole_lines_of_its_own_cluster(tmp_path):
    visit(tmp_path, "first", {1: [SAVED, SAVED]})
    [file] = tmp_path.rglob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-9])
    assert visit(tmp_path, "stranger", {}, uuid4()) == {}
    assert visit(tmp_path, "second", {}) == {"first": [SAVED]}


def test_a_newer_file_is_refused_and_kept(tmp_path):
    visit(tmp_path, "first", {1: [SAVED]})
    [file] = tmp_path.rglob("*.jsonl")
    file.write_text('{"format":2}\n')
    with pytest.raises(Error, match="format 2"):
        visit(tmp_path, "second", {})
    assert file.exists()


def test_stored_results_are_removed_and_unsaved_ones_are_an_error(tmp_path):
    visit(tmp_path, "first", {1: [SAVED]})
    disk = Disk(tmp_path)
    disk.open("billing", CLUSTER, "second")
    disk.keep({1: [SAVED]})
    wait_until(lambda: any(tmp_path.rglob("second/*.jsonl")))
    disk.keep({})
    disk.forget_predecessors()
    [ours] = (tmp_path / "results").iterdir()
    wait_until(lambda: not (ours / "first").exists() and not any((ours / "second").iterdir()))
    # A folder in its place keeps the file from being written.
    (ours / "second/000000000002.jsonl").mkdir()
    disk.keep({2: [SAVED]})
    with pytest.raises(Error, match="results are lost"):
        disk.close(60)
    disk.unlock()


@pytest.mark.parametrize("deleted", ["", "results", "executor.lock", "results/*/second/*"])
def test_whatever_is_deleted_is_made_again(tmp_path, caplog, deleted):
    path = tmp_path / "data"
    visit(path, "first", {1: [SAVED]})
    disk = Disk(path)
    disk.open("billing", CLUSTER, "second")
    disk.keep({1: [SAVED, SAVED]})
    wait_until(lambda: disk._written == set(path.rglob("*.jsonl")) and len(disk._written) == 2)
    next(tmp_path.glob(f"data/{deleted}")).rename(tmp_path / "gone")
    disk.close(60)
    assert "deleted or replaced" in caplog.text
    with pytest.raises(Error, match="another executor"):
        Disk(path)
    disk.unlock()
    assert visit(path, "third", {}) == {"first": [SAVED], "second": [SAVED, SAVED]}


CRASH_AND_LEAVE_A_CHILD = """
import os, pathlib, sys
from jetjob._disk import Disk

Disk(pathlib.Path(sys.argv[1]))
if os.fork() == 0:
    print("forked", flush=True)
    sys.stdin.read()
os._exit(0)
"""


def test_a_forked_child_does_not_keep_its_dead_parents_lock(tmp_path):
    command = [sys.executable, "-c", CRASH_AND_LEAVE_A_CHILD, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"forked\n"
        parent.wait()
        assert visit(tmp_path, "successor", {}) == {}
