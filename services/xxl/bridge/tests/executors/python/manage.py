"""Manages a job with the client of xxl-admin-sh. Its arguments are the admin's URL, a user, a password and an app."""

import asyncio
import sys

from xxl_admin.client import XxlAdminClient


async def main(admin, user, password, app):
    client = XxlAdminClient(admin, user, password, cookie_dir=".")
    [group] = await client.list_group(name=app)
    assert await client.add_job(group["id"], "made", "echo", "0 0 2 * * ?", "ann")
    [job] = await client.list_job(job_desc="made")
    assert await client.update_job(
        job["id"], group["id"], "edited", "echo", "0 0 3 * * ?", "bo"
    )
    assert await client.start_job(job["id"])
    [job] = await client.list_job(executor="echo", author="bo", status=1)
    assert (job["jobDesc"], job["scheduleConf"]) == ("edited", "0 0 3 * * ?")
    assert await client.stop_job(job["id"])
    assert await client.list_job(status=1) == []
    assert await client.trigger_job(job["id"], "from the client")


asyncio.run(main(*sys.argv[1:]))
