import asyncio
import json
import os
import queue
import time
from types import SimpleNamespace
from uuid import uuid4

import pytest

from jetjob import Executor
from jetjob._session import Session
from jetjob._settings import Given, Settings

START, CALLBACK = "jetjob.start.billing.3", "jetjob.callback.billing.3"


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("JETJOB_")]:
        monkeypatch.delenv(name)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def grant(attempt, **fields):
    return {
        "attempt": attempt,
        "number": 1,
        "run_id": str(uuid4()),
        "job": "billing/statements",
        "handler": "work",
        "shard_index": 0,
        "shard_total": 1,
        "idempotency_key": "key",
        "fencing_token": 7,
        **fields,
    }


def trigger(*attempts, handler="work", **fields):
    offers = [{"attempt": attempt, "handler": handler} for attempt in attempts]
    return {"trigger": {"start": START, "callback": CALLBACK, "offers": offers, **fields}}


def readable(message):
    return SimpleNamespace(**message._asdict(), kind=message.ticket.split(".")[0], body=json.loads(message.payload))


class Rig:
    """A connected session with a clock of its own. It stands in for the runner and the disk."""

    def __init__(self, left=None, **settings):
        self.now = 100.0
        self.started, self.cancelled, self.files, self.forgot = [], [], {}, False
        self.settings = Settings.read(Given({"app": "billing", "name": "worker", "data_dir": "unused", **settings}))
        self.session = Session(self.settings, {"work"}, None, self, self, lambda: None, None)
        self.session.inherit(left or {})
        self.session.connected()
        self._sent = []

    def start(self, attempts):
        self.started += attempts

    def cancel(self, attempt):
        self.cancelled.append(attempt)

    def keep(self, files):
        self.files = files

    def forget_predecessors(self):
        self.forgot = True

    def sent(self, kind, after=0):
        """The messages of this kind since it was last asked for."""
        self.now += after
        self.session.expire(self.now)
        self._sent += map(readable, self.session.take_messages(self.now))
        wanted = [message for message in self._sent if message.kind == kind]
        self._sent = [message for message in self._sent if message.kind != kind]
        return wanted

    def receive(self, subject, body, status=None):
        self.session.received(subject, status, json.dumps(body).encode(), self.now)

    def pull(self, *attempts, **fields):
        self.receive("jetjob.trigger.billing", trigger(*attempts, **fields))

    def direct(self, body):
        self.receive(f"jetjob.executor.billing.{self.settings.instance}", body)

    def ack(self, message):
        self.receive(message.ticket, {"seq": 1})

    def run(self, attempt, **fields):
        self.pull(attempt)
        self.receive(self.sent("start")[-1].ticket, {"granted": [grant(attempt, **fields)], "inputs": ["{}"]})
        return self.started[-1]

    def heartbeat(self):
        return self.sent("heartbeat", after=2)[-1].body


@pytest.fixture
def rig():
    return Rig()


class Owner:
    """Stands in for the link and all behind it: grants what it offers, and stores what it is sent."""

    def __init__(self):
        self.reports, self.lines, self.heartbeats = {}, [], []
        # An answer that is None is lost, and one that is a text is a status.
        self.requests, self.answer = [], lambda ask: {}
        self._grants = {}
        self._directives = queue.SimpleQueue()

    def link(self, _settings, _access, listener):
        self._listener = listener
        return self

    async def run(self):
        self._listener.joined(uuid4())
        self._listener.connected()
        await asyncio.Event().wait()

    def close(self):
        pass

    async def send(self, messages):
        for message in map(readable, messages):
            if message.kind == "start":
                self._reply(message.ticket, {"granted": [self._grants[name] for name in message.body["start"]]})
                continue
            if message.kind == "request":
                self.requests.append(message.body)
                if (answer := self.answer(message.body["ask"])) is not None:
                    status = answer if isinstance(answer, str) else None
                    self._listener.received(message.ticket, status, json.dumps(answer).encode())
            elif message.kind == "heartbeat":
                self.heartbeats.append(message.body)
            elif message.kind == "callback":
                self.reports.update({report["attempt"]: report for report in message.body["results"]})
            elif message.kind == "log":
                self.lines += [line for chunk in message.body for line in chunk["lines"]]
            if message.id:
                self._reply(message.ticket, {"seq": 1})
        while not self._directives.empty():
            self._reply("jetjob.executor.billing.any", self._directives.get())

    def _reply(self, subject, body):
        self._listener.received(subject, None, json.dumps(body).encode())

    def offer(self, handler, **fields):
        attempt = f"3-{len(self._grants)}-0-1"
        self._grants[attempt] = grant(attempt, handler=handler, **fields)
        self._directives.put(trigger(attempt, handler=handler))
        return attempt

    def kill(self, attempt):
        self._directives.put({"cancel": [{"attempt": attempt}]})

    def result(self, attempt):
        report = wait_until(lambda: self.reports.get(attempt))
        return report["outcome"], report.get("message", "")


@pytest.fixture
def owner(monkeypatch):
    owner = Owner()
    monkeypatch.setattr("jetjob._service.Link", owner.link)
    monkeypatch.setattr("jetjob._client.Link", owner.link)
    return owner


@pytest.fixture
def executor(owner, tmp_path):
    return Executor("billing", nats="127.0.0.1:1", data_dir=tmp_path)
