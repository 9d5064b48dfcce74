"""The executor that the conformance suite drives."""

import asyncio
import json
import math
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jetjob

executor = jetjob.Executor()


@dataclass
class Tally:
    count: int


def record(ctx: jetjob.Context, event: str, **fields: object) -> None:
    line = {"event": event, "run_id": str(ctx.run_id), "attempt": ctx.attempt, "executor": ctx.executor_name, **fields}
    with Path(os.environ["CONFORMANCE_EVIDENCE"]).open("ab", buffering=0) as evidence:
        evidence.write(json.dumps(line).encode() + b"\n")


def begin(ctx: jetjob.Context) -> dict[str, Any]:
    params: dict[str, Any] = json.loads(ctx.params or "{}")
    record(
        ctx,
        "start",
        job=ctx.job,
        params=ctx.params,
        scheduled_at=ctx.scheduled_at and ctx.scheduled_at.isoformat(),
        scheduled_local=ctx.scheduled_local and ctx.scheduled_local.isoformat(),
        tz=ctx.tz,
        idempotency_key=ctx.idempotency_key,
        fencing_token=ctx.fencing_token,
        parent_result=ctx.parent and ctx.parent.result,
        step=ctx.step,
        inputs=ctx.inputs() if ctx.step else None,
        item=None if ctx.item_index is None else ctx.item(),
        item_index=ctx.item_index,
        task=ctx.task,
        checkpoint=ctx.checkpoint,
        traceparent=ctx.traceparent,
        **({} if params.get("ignore_shard") else {"shard_index": ctx.shard_index, "shard_total": ctx.shard_total}),
    )
    return params


def set_output(ctx: jetjob.Context, params: dict[str, Any]) -> None:
    if "sum" in params:
        tallies = [ctx.input(name, Tally) for name in params["sum"]]
        if ctx.item_index is not None:
            tallies.append(ctx.item(Tally))
        ctx.set_output(Tally(1 + sum(tally.count for tally in tallies)))
    if "output" in params:
        ctx.set_output(params["output"] * params["output_times"] if "output_times" in params else params["output"])
    if params.get("output_nan"):
        ctx.set_output([math.nan])


async def call_tasks(tasks: jetjob.Tasks, call: dict[str, Any]) -> object:
    kind, job, after = call["call"], call["job"], call.get("after_ms", 0) / 1000
    try:
        if kind == "set":
            return (await tasks.aschedule(job, call["key"], after=after, params=call.get("params"))).status
        if kind == "cancel":
            return (await tasks.acancel(job, call["key"])).status
        if kind == "read":
            return (await tasks.aget(job, call["key"])).status
        if kind == "list":
            return len([task async for task in tasks.alist(job)])
        many = [jetjob.NewTask(f"many-{index}", after=after) for index in range(call["count"])]
        return sum(task.status is jetjob.TaskStatus.PENDING for task in await tasks.aschedule_many(job, many))
    except jetjob.RequestError as error:
        return error.code


def must_wait(params: dict[str, Any]) -> bool:
    return "wait_for" in params and not Path(params["wait_for"]).exists()


async def wait(params: dict[str, Any]) -> None:
    while must_wait(params):
        await asyncio.sleep(0.02)


@executor.handler
def noop(ctx: jetjob.Context) -> None:
    pass


@executor.handler
async def work(ctx: jetjob.Context) -> str:
    params = begin(ctx)
    if "checkpoint" in params:
        await ctx.asave_checkpoint(params["checkpoint"])
        record(ctx, "saved")
    for call in params.get("tasks", ()):
        record(ctx, "task", answer=str(await call_tasks(ctx.tasks, call)))
    end, message = params.get("end"), str(params.get("message", ""))
    for _ in range(params.get("log_times", 1) if "log" in params else 0):
        ctx.log(params["log"])
    if "progress" in params:
        ctx.progress(params["progress"], message)
    try:
        await wait(params)
    except asyncio.CancelledError:
        record(ctx, "stop", reason=ctx.stop_reason)
        if params.get("stubborn"):
            await wait(params)
        else:
            end = "fail"
    set_output(ctx, params)
    record(ctx, "end")
    message *= int(params.get("message_times", 1))
    if end == "fail":
        raise jetjob.Failure(message)
    if end == "give_up":
        raise jetjob.GiveUp(message)
    if end == "later":
        raise jetjob.Later(params.get("after_ms", 0) / 1000, message)
    if end == "throw":
        raise RuntimeError(message)
    return message


@executor.handler
def block(ctx: jetjob.Context) -> None:
    params = begin(ctx)
    while must_wait(params):
        time.sleep(0.02)
    record(ctx, "end")


for options in json.loads(os.environ.get("CONFORMANCE_JOBS", "[]")):
    executor.handler(work, job=options.pop("name"), **options)

executor.run()
