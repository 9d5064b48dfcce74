"""An application on pyxxl. Its arguments are the admin's URL, a token, an app and a port."""

import asyncio
import sys
from pathlib import Path

from pyxxl import ExecutorConfig, PyxxlRunner
from pyxxl.ctx import g

admin, token, app, port = sys.argv[1:]
runner = PyxxlRunner(
    ExecutorConfig(
        xxl_admin_baseurl=f"{admin}/api/",
        access_token=token,
        executor_app_name=app,
        executor_listen_host="127.0.0.1",
        executor_listen_port=int(port),
    )
)


@runner.register
async def hold():
    """Runs until a file named by the params exists."""
    run = g.xxl_run_data
    print("started", run.executorParams, flush=True)
    g.logger.info("shard %s of %s", run.broadcastIndex, run.broadcastTotal)
    try:
        while not Path(run.executorParams).exists():
            await asyncio.sleep(0.05)
    except asyncio.CancelledError:
        print("stopped", run.executorParams, flush=True)
        raise
    g.logger.info("完成")
    return f"完成 {run.executorParams}"


@runner.register
async def echo():
    return g.xxl_run_data.executorParams


@runner.register
async def fail():
    raise LookupError("no such table")


runner.run_executor()
