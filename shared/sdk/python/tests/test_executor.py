import asyncio
import logging
import os
import pickle
import signal
import sys
import threading
from datetime import datetime

import pytest
from conftest import wait_until

import jetjob
from jetjob.testing import FakeContext


@pytest.mark.parametrize("kind", ["plain", "async", "wrapped"])
@pytest.mark.parametrize(
    ("value", "expected", "has_trace"),
    [
        (None, ("succeeded", ""), False),
        (3, ("succeeded", "3"), False),
        (jetjob.Failure("no"), ("failed", "no"), False),
        (jetjob.GiveUp("never"), ("gave_up", "never"), False),
        (pickle.loads(pickle.dumps(jetjob.Later(1.5, "busy"))), ("later", "busy"), False),
        (KeyError("region"), ("failed", "KeyError: 'region'"), True),
        (SystemExit(2), ("failed", "SystemExit: 2"), True),
        (asyncio.CancelledError(), ("failed", "CancelledError"), True),
    ],
)
def test_how_a_handler_ends_is_its_result(executor, owner, kind, value, expected, has_trace):
    def plain(ctx):
        if isinstance(value, BaseException):
            raise value
        return value

    async def coroutine(ctx):
        await asyncio.sleep(0)
        return plain(ctx)

    executor.handler("work")({"plain": plain, "async": coroutine, "wrapped": lambda ctx: coroutine(ctx)}[kind])
    with executor:
        assert owner.result(owner.offer("work")) == expected
    assert any("in plain" in line["text"] for line in owner.lines) == has_trace
    assert owner.heartbeats[-1]["state"] == "stopped"


def test_heartbeats_and_plain_handlers_go_on_while_the_loop_is_blocked(executor, owner):
    blocking, release = threading.Event(), threading.Event()

    @executor.handler
    async def block(ctx):
        blocking.set()
        release.wait(60)

    executor.handler("plain")(lambda ctx: "ran")
    with executor:
        blocked = owner.offer("block")
        assert blocking.wait(60)
        beats = len(owner.heartbeats)
        assert owner.result(owner.offer("plain")) == ("succeeded", "ran")
        wait_until(lambda: len(owner.heartbeats) > beats)
        assert blocked in owner.heartbeats[-1]["holding"]
        release.set()


def test_plain_handlers_fill_every_slot_at_once(executor, owner):
    together = threading.Barrier(64, timeout=60)
    executor.handler("meet")(lambda ctx: together.wait())
    with executor:
        attempts = [owner.offer("meet") for _ in range(64)]
        assert {owner.result(attempt)[0] for attempt in attempts} == {"succeeded"}


def test_a_kill_cancels_a_task_and_wakes_a_plain_handler(executor, owner):
    started = []

    @executor.handler
    async def sleep(ctx):
        started.append(ctx)
        await asyncio.Event().wait()

    @executor.handler
    def wait(ctx):
        started.append(ctx)
        ctx.wait_cancelled(60)
        return ctx.stop_reason

    with executor:
        attempts = [owner.offer("sleep"), owner.offer("wait")]
        wait_until(lambda: len(started) == 2)
        for attempt in attempts:
            owner.kill(attempt)
        assert [owner.result(attempt)[0] for attempt in attempts] == ["cancelled", "succeeded"]
    assert (owner.result(attempts[1])[1], owner.lines) == ("killed", [])


def test_beside_an_asyncio_program_handlers_share_its_loop_and_finish_on_exit(executor, owner):
    async def main():
        inbox = asyncio.Queue()

        @executor.handler
        async def work(ctx):
            inbox.put_nowait(asyncio.get_running_loop())
            while owner.heartbeats[-1]["state"] != "draining":
                await asyncio.sleep(0.005)

        async with executor:
            attempt = owner.offer("work")
            assert await asyncio.wait_for(inbox.get(), 60) is asyncio.get_running_loop()
        assert owner.reports[attempt]["outcome"] == "succeeded"

    asyncio.run(main())


def test_a_task_that_exits_does_not_end_the_handlers_loop(executor, owner):
    async def leave():
        sys.exit(3)

    @executor.handler
    async def work(ctx):
        await asyncio.create_task(leave())

    with executor:
        assert [owner.result(owner.offer("work")) for _ in range(2)] == [("failed", "SystemExit: 3")] * 2


def test_a_second_signal_ends_the_grace_period(executor, owner):
    @executor.handler
    def work(ctx):
        os.kill(os.getpid(), signal.SIGTERM)
        wait_until(lambda: owner.heartbeats[-1]["state"] == "draining")
        assert not ctx.cancelled
        os.kill(os.getpid(), signal.SIGINT)
        raise jetjob.Failure(ctx.wait_cancelled(20))

    before, attempt = signal.getsignal(signal.SIGTERM), owner.offer("work")
    executor.run()
    assert owner.result(attempt) == ("interrupted", "True")
    assert signal.getsignal(signal.SIGTERM) == before
    graces = [beat["grace_ms"] for beat in owner.heartbeats if beat["state"] != "online"]
    assert graces[0] == 30_000 > graces[-1]


def test_the_directory_is_locked_while_running_or_while_a_handler_is_left_behind(owner, tmp_path, monkeypatch):
    monkeypatch.setattr("jetjob._service.INSIST_AFTER", -1)
    first, second = (jetjob.Executor("billing", nats="127.0.0.1:1", data_dir=tmp_path, grace=0) for _ in range(2))
    started, release = threading.Event(), threading.Event()
    first.handler("stuck")(lambda ctx: (started.set(), release.wait(60)))
    with second, pytest.raises(jetjob.Error, match="another executor"):
        first.start()
    with first:
        attempt = owner.offer("stuck")
        assert started.wait(60)
    assert owner.heartbeats[-1]["holding"] == [attempt]
    with pytest.raises(SystemExit, match="another executor"):
        second.run()
    release.set()


def test_only_what_is_logged_inside_a_handler_reaches_its_log(executor, owner):
    logger = logging.getLogger("app")
    logger.setLevel(logging.INFO)
    logger.addHandler(jetjob.LogHandler())

    @executor.handler
    async def work(ctx):
        logger.info("wrote %d", 3)
        await asyncio.to_thread(logger.warning, "no address")

    with executor:
        logger.error("outside")
        owner.result(owner.offer("work"))
    assert [(line["text"], line.get("source")) for line in owner.lines] == [("wrote 3", None), ("no address", "stderr")]


def test_a_handler_that_cannot_work_is_refused(executor):
    def generator(ctx):
        yield

    executor.handler("taken")(lambda ctx: None)
    for name, function, expected in [
        ("taken", lambda ctx: None, "twice"),
        ("none", lambda: None, "one argument"),
        ("generator", generator, "generator"),
        ("x" * 256, lambda ctx: None, "255 bytes"),
    ]:
        with pytest.raises(jetjob.Error, match=expected):
            executor.handler(name)(function)


def test_a_handler_can_be_called_with_no_server():
    @jetjob.Executor().handler
    def statements(ctx):
        ctx.log(f"shard {ctx.shard_index}\nof {ctx.shard_total}")
        ctx.progress(50, ctx.params)
        return ctx.stop_reason if ctx.wait_cancelled(0) else "done"

    ctx = FakeContext("east", shard_index=1, shard_total=2)
    assert statements(ctx) == "done"
    assert (ctx.lines, ctx.reported) == (["shard 1", "of 2"], [(50, "east")])
    ctx.cancel(jetjob.Stop.TIMED_OUT)
    assert statements(ctx) is jetjob.Stop.TIMED_OUT


def test_a_fake_context_needs_only_one_form_of_the_due_time():
    local, utc = "2026-12-01T02:00:00+08:00", "2026-11-30T18:00:00+00:00"
    ctx = FakeContext(scheduled_local=datetime.fromisoformat(local), tz="Asia/Shanghai")
    assert (ctx.scheduled_at.isoformat(), ctx.scheduled_local.isoformat(), ctx.tz) == (utc, local, "Asia/Shanghai")
    assert FakeContext(scheduled_at=ctx.scheduled_at).scheduled_local.isoformat() == utc
