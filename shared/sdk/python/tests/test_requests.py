import asyncio
from datetime import datetime, timedelta, timezone

import pytest
from conftest import wait_until

import jetjob
from jetjob import NewTask, RequestError, TaskStatus
from jetjob.testing import FakeContext


@pytest.fixture
def client(owner):
    with jetjob.Client("billing", nats="127.0.0.1:1") as client:
        yield client


def refusal(code):
    return {"error": {"code": code, "message": "it says why"}}


def all_pending(ask):
    return {"tasks": [{"key": task["key"], "status": "pending"} for task in ask["set_tasks"]["tasks"]]}


def test_a_request_is_repeated_unchanged_until_it_is_answered(client, owner, monkeypatch):
    monkeypatch.setattr("jetjob._requests.REPEAT_AFTER", 0.01)
    monkeypatch.setattr("jetjob._requests.UNAVAILABLE_FOR", 0.01)
    answers = iter([None, "503", refusal("unavailable"), {"tasks": [{"key": "a", "status": "of the future"}]}])
    owner.answer = lambda ask: next(answers)
    assert client.tasks.cancel("close", "a").status is TaskStatus.UNKNOWN
    assert owner.requests == [owner.requests[0]] * 4
    assert owner.heartbeats == []


def test_a_refusal_and_silence_each_have_a_code(client, owner, monkeypatch):
    for answer, code in [(refusal("not_found"), "not_found"), (None, "unavailable")]:
        owner.answer = lambda ask, answer=answer: answer
        with pytest.raises(RequestError) as raised:
            client.tasks.get("close", "a")
        assert raised.value.code == code
        monkeypatch.setattr("jetjob._requests.ANSWER_WITHIN", 0.05)


def test_open_requests_are_bounded_and_end_with_the_client(client, owner, monkeypatch):
    monkeypatch.setattr("jetjob._requests.MOST_OPEN", 2)
    owner.answer = lambda ask: None

    async def main():
        calls = [asyncio.create_task(client.tasks.aget("close", key)) for key in "abc"]
        await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        client.close()
        return [error.code for error in await asyncio.gather(*calls, return_exceptions=True)]

    assert asyncio.run(main()) == ["closed", "closed", "overloaded"]


@pytest.mark.parametrize(
    ("count", "params", "sizes"), [(2001, "", [1000, 1000, 1]), (20, "x" * 16384, [6, 6, 6, 2])], ids=["many", "large"]
)
def test_a_long_list_goes_in_parts(client, owner, count, params, sizes):
    owner.answer, keys = all_pending, [str(number) for number in range(count)]
    tasks = client.tasks.schedule_many("close", (NewTask(key, after=1, params=params) for key in keys))
    assert [task.key for task in tasks] == keys
    assert [len(request["ask"]["set_tasks"]["tasks"]) for request in owner.requests] == sizes


def test_a_list_follows_its_cursor(client, owner):
    pages = {None: ("a", "next"), "next": ("b", None)}

    def answer(ask):
        key, cursor = pages[ask["list_tasks"].get("cursor")]
        return {"tasks": [{"key": key, "status": "pending"}], "next_cursor": cursor}

    owner.answer = answer
    assert [task.key for task in client.tasks.list("close")] == ["a", "b"]


def test_a_wrong_task_is_refused_before_anything_is_sent(client, owner):
    now = datetime.now(timezone.utc)
    for when in [{}, {"at": now, "after": 1}, {"at": now.replace(tzinfo=None)}, {"after": float("nan")}]:
        with pytest.raises(RequestError, match="task 'a'"):
            client.tasks.schedule("close", "a", **when)
    with pytest.raises(RequestError, match="at most"):
        client.tasks.schedule("close", "a", after=1, params="x" * 2**20)
    with pytest.raises(TypeError):
        client.tasks.cancel_many("close", "key")
    assert owner.requests == []


def test_handlers_save_checkpoints_after_they_are_asked_to_stop(executor, owner):
    started = []

    @executor.handler
    def plain(ctx):
        started.append(ctx)
        ctx.wait_cancelled(60)
        ctx.save_checkpoint(f"after {ctx.checkpoint}")

    @executor.handler
    async def waiting(ctx):
        started.append(ctx)
        try:
            await asyncio.Event().wait()
        finally:
            await ctx.asave_checkpoint(f"for {ctx.task}")

    with executor:
        attempts = [owner.offer("plain", checkpoint="7"), owner.offer("waiting", task="order")]
        wait_until(lambda: len(started) == 2)
        for attempt in attempts:
            owner.kill(attempt)
            owner.result(attempt)
    saved = [tuple(request["ask"]["checkpoint"].values()) for request in owner.requests]
    assert saved == list(zip(attempts, ["after 7", "for order"]))
    with pytest.raises(RequestError, match="has stopped"):
        executor.tasks.get("close", "a")


def test_options_become_jobs_that_are_checked_and_then_in_every_heartbeat(executor, owner, caplog):
    @executor.handler("work", cron="0 2 * * *", tz="UTC", timeout=1.5, extra={"schedule": {"jitter": "1m"}})
    @executor.handler("work", job="often", every=timedelta(minutes=1), extra={"tags": ["a"]})
    def work(ctx): ...

    executor.handler("undeclared")(work)
    owner.answer = lambda ask: {"warnings": [f"after {len(owner.heartbeats)} heartbeats"]}
    with executor:
        wait_until(lambda: owner.heartbeats)
    schedule = {"cron": "0 2 * * *", "tz": "UTC", "jitter": "1m"}
    jobs = [
        {"name": "often", "handler": "work", "schedule": {"every": "60000ms"}, "tags": ["a"]},
        {"name": "work", "handler": "work", "schedule": schedule, "timeout": "1500ms"},
    ]
    assert [request["ask"] for request in owner.requests] == [{"check_jobs": jobs}]
    assert all(beat["jobs"] == jobs for beat in owner.heartbeats)
    assert "after 0 heartbeats" in caplog.text


def test_only_a_refusal_of_its_jobs_keeps_an_executor_from_starting(executor, owner, monkeypatch, caplog):
    with pytest.raises(jetjob.Error, match="unknown option retrys"):
        executor.handler("work", retrys=3)(lambda ctx: None)
    executor.handler("work", cron="never")(lambda ctx: None)
    owner.answer = lambda ask: refusal("invalid")
    with pytest.raises(SystemExit, match="it says why"):
        executor.run()
    assert owner.heartbeats == []
    monkeypatch.setattr("jetjob._requests.ANSWER_WITHIN", 0.05)
    owner.answer = lambda ask: None
    with executor:
        wait_until(lambda: owner.heartbeats)
    assert "no admin has checked" in caplog.text


@pytest.mark.parametrize("run", [FakeContext.run, lambda ctx, handler: asyncio.run(ctx.arun(handler))])
def test_a_fake_context_records_checkpoints_and_tasks_and_gives_the_outcome(run):
    async def remind(ctx):
        ctx.save_checkpoint(ctx.checkpoint + "1")
        await ctx.tasks.aschedule("close", ctx.task, after=90, params="17")
        ctx.tasks.cancel("remind", ctx.task)
        raise jetjob.Later(2, " ".join(task.key for task in ctx.tasks.list("close")))

    ctx = FakeContext(task="order", checkpoint="0")
    assert run(ctx, remind) == ("later", "order", 2000)
    assert (ctx.checkpoints, ctx.cancelled_tasks) == (["01"], [("remind", "order")])
    assert ctx.scheduled_tasks == [("close", NewTask("order", after=timedelta(seconds=90), params="17"))]
    ctx.cancel(jetjob.Stop.INTERRUPTED)
    assert run(ctx, lambda ctx: 1 / 0).outcome == "interrupted"
