"""Times the shapes of `jetjob-loadtest workflows` on Temporal's dev server, and prints the seconds as JSON."""

import asyncio
import json
import resource
import shutil
import statistics
import sys
import time
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.testing import WorkflowEnvironment
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

# Temporal refuses more than 2,000 pending activities in one workflow.
WINDOW = 1000
QUEUE = "loadtest"
started = 0


@activity.defn
async def noop() -> None:
    global started
    started += 1


@workflow.defn
class Steps:
    @workflow.run
    async def run(self, count: int, together: int) -> None:
        async def lane() -> None:
            for _ in range(count // together):
                await workflow.execute_activity(noop, start_to_close_timeout=timedelta(minutes=10))

        await asyncio.gather(*(lane() for _ in range(together)))


async def main(row: int, parallel: int, fan_out: int) -> None:
    server = shutil.which("temporal") or sys.exit("`temporal` is not on the PATH")
    shapes = {"row": (row, 1, 5), "parallel": (parallel, parallel, 5), "fan_out": (fan_out, WINDOW, 1)}
    seconds = {}
    async with (
        await WorkflowEnvironment.start_local(dev_server_existing_path=server, dev_server_log_level="never") as dev,
        Worker(
            dev.client,
            task_queue=QUEUE,
            workflows=[Steps],
            activities=[noop],
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=WINDOW,
            max_concurrent_activity_task_polls=20,
        ),
    ):
        for name, (count, together, times) in shapes.items():
            each = []
            for _ in range(times):
                before, began = started, time.monotonic()
                await dev.client.execute_workflow(
                    Steps.run, args=[count, together], id=str(uuid.uuid4()), task_queue=QUEUE
                )
                each.append(time.monotonic() - began)
                assert started - before == count
            seconds[name] = statistics.median(each)
    for name, who in {"worker_cpu": resource.RUSAGE_SELF, "server_cpu": resource.RUSAGE_CHILDREN}.items():
        seconds[name] = sum(resource.getrusage(who)[:2])
    print(json.dumps(seconds))


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
