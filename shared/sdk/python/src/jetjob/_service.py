"""The executor's own thread. No handler runs on it, so none can hold up its heartbeats."""

from __future__ import annotations

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from uuid import UUID

from msgspec import Raw

from ._access import Access
from ._complaints import log
from ._context import Attempt
from ._disk import Disk
from ._jobs import check
from ._link import Link
from ._loops import News, owning, race
from ._requests import TICKET, Requests
from ._runner import Ending, Handler, Runner
from ._running import INSIST_AFTER
from ._session import Session
from ._settings import Settings
from ._switching import Switching

# Deadlines are looked at this often. Messages and results do not wait for it.
TICK = 0.05
FLUSH_FOR = 5.0
FAREWELL_FOR = 1.0
SAVE_FOR = 10.0


class Service:
    """One instance of an executor, from taking the data directory until it has stopped."""

    def __init__(
        self,
        settings: Settings,
        access: Access,
        handlers: Mapping[str, Handler],
        jobs: Raw | None,
        handler_loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self.done: Future[None] = Future()
        # So that a waiter who is cancelled does not cancel it.
        self.done.set_running_or_notify_cancel()
        self._settings = settings
        self._disk = Disk(settings.data_dir)
        self._loop = asyncio.new_event_loop()
        self._news = News(self._loop)
        self._runner = Runner(handlers, handler_loop, self._handler_ended)
        self.requests = Requests(settings, self._loop)
        self._jobs = jobs
        self._session = Session(settings, handlers, jobs, self._runner, self._disk, self._news.set, self.requests.ask)
        self._link = Link(settings, access, self)
        self._ended: deque[tuple[Attempt, Ending]] = deque()
        self._switching = Switching()
        self._cluster: asyncio.Future[UUID] = self._loop.create_future()
        self._has_begun = False
        self._shutdown_at = math.inf
        self._grace = settings.grace

    def start(self) -> None:
        threading.Thread(target=self._run, name="jetjob", daemon=True).start()

    def shut_down(self, *, hurry: bool = False) -> None:
        """For any thread, and for a signal handler."""
        now = time.monotonic()
        self._shutdown_at = min(self._shutdown_at, now)
        if hurry:
            self._grace = min(self._grace, now - self._shutdown_at)

    def joined(self, cluster: UUID) -> None:
        self._cluster.set_result(cluster)

    def connected(self) -> None:
        self.requests.connected()
        self._session.connected()
        self._news.set_on_loop()

    def disconnected(self) -> None:
        self._session.disconnected()

    def received(self, subject: str, status: str | None, payload: bytes) -> None:
        if subject.startswith(TICKET):
            self.requests.received(subject, status, payload)
        else:
            self._session.received(subject, status, payload, time.monotonic())
            self._news.set_on_loop()

    def _handler_ended(self, attempt: Attempt, ending: Ending) -> None:
        self._ended.append((attempt, ending))
        self._news.set()

    def _run(self) -> None:
        with owning(self._loop):
            try:
                try:
                    self._loop.run_until_complete(self._serve())
                finally:
                    self._clean_up()
            except Exception as error:
                self.done.set_exception(error)
            else:
                self.done.set_result(None)

    async def _serve(self) -> None:
        link = self._link
        try:
            await race(link.run(), self.requests.run(link.send), self._take_turns(), self._wait_and_shut_down())
        finally:
            link.close()

    def _clean_up(self) -> None:
        session = self._session
        self.requests.close("the executor has stopped")
        session.disconnected()
        self._take_ended(time.monotonic())
        session.running.interrupt_all(time.monotonic())
        session.results.save()
        self._runner.close()
        self._switching.restore()
        try:
            self._disk.close(SAVE_FOR)
        finally:
            # With the lock, a successor would declare these attempts lost while they run.
            if session.running.runs:
                log.warning("%d handlers did not stop, and run until this process exits", len(session.running.runs))
            else:
                self._disk.unlock()

    def _take_ended(self, now: float) -> None:
        for _ in range(len(self._ended)):
            self._session.ended(*self._ended.popleft(), now)

    async def _begin(self) -> None:
        cluster = await asyncio.shield(self._cluster)
        if self._jobs:
            await check(self._jobs, self.requests.ask)
        self._session.inherit(self._disk.open(self._settings.app, cluster, self._settings.instance))
        self._has_begun = True

    async def _take_turns(self) -> None:
        await self._begin()
        tick_at = time.monotonic()
        while True:
            now = time.monotonic()
            self._take_ended(now)
            if now >= tick_at:
                self._switching.observe(now - tick_at, now)
                tick_at = now + TICK
                self._session.expire(now)
            await self._link.send(self._session.take_messages(now))
            timer = self._loop.call_later(tick_at - now, self._news.set_on_loop)
            await self._news.wait()
            timer.cancel()

    async def _wait_and_shut_down(self) -> None:
        session, runs = self._session, self._session.running.runs
        await until(lambda: self._shutdown_at < math.inf)
        if not self._has_begun:
            return
        log.info("shutting down: %d running handlers have %g s to finish", len(runs), self._settings.grace)
        session.leave(grace := self._grace, time.monotonic())
        self._news.set_on_loop()
        await until(lambda: not runs or time.monotonic() >= self._shutdown_at + self._grace)
        if self._grace < grace:
            session.leave(self._grace, time.monotonic())
            self._news.set_on_loop()
        session.running.interrupt_all(time.monotonic())
        await until(lambda: not runs, INSIST_AFTER + 1)
        await until(lambda: not session.results and not session.logs.size, FLUSH_FOR)
        session.say_farewell()
        await until(lambda: session.farewell_is_stored() or not session.is_connected, FAREWELL_FOR)


async def until(condition: Callable[[], bool], timeout: float = math.inf) -> None:
    deadline = time.monotonic() + timeout
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(TICK)
