"""The executor's side of the protocol, with no I/O or clock of its own. Times are monotonic seconds.

An attempt moves from the backlog (if it was directed) through `asks` and `running` to `results`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from functools import partial

from msgspec import Raw

from ._asks import Ask, Asks
from ._backlog import Backlog
from ._complaints import Complaints
from ._context import Attempt, Stop
from ._disk import Disk, Saved
from ._logs import AttemptLog, Logs
from ._outbox import Message, Outbox, parse_ticket
from ._pulls import Pulls
from ._requests import Requester
from ._results import Results
from ._runner import Ending, Runner
from ._running import Running
from ._settings import Settings
from ._wire import (
    FORMAT,
    UNREADABLE,
    Ack,
    Directive,
    Grant,
    Heartbeat,
    Report,
    StartReply,
    Trigger,
    decode,
    encode,
    is_own_subject,
)

VERSION = "0.1.0"
GRANT_FRESH_FOR = 3.0
BEAT_EVERY = 2.0
BEAT_AGAIN_AFTER = 0.25
# So that a lease is nearly whole when a cut begins.
BEATS_PER_LEASE = 12
SHORTEST_BEAT = 0.05
NAMED_PREDECESSORS = 100


class Session:
    def __init__(
        self,
        settings: Settings,
        handlers: Collection[str],
        jobs: Raw | None,
        runner: Runner,
        disk: Disk,
        wake: Callable[[], None],
        ask: Requester,
    ) -> None:
        self._settings = settings
        self._handlers = handlers
        self._jobs = jobs
        self._ask = ask
        self._runner = runner
        self._disk = disk
        self._outbox = Outbox(settings.instance)
        self._backlog = Backlog()
        self._asks = Asks(settings, self._outbox, self._report_handed_back)
        self._pulls = Pulls(settings.app, self._outbox)
        self.running = Running(runner.cancel)
        self.results = Results(settings.instance, self._outbox, disk.keep)
        self.logs = Logs(settings.app, settings.log_limit, self._outbox, wake, self.results.release)
        self.is_connected = False
        self._is_drained = False
        # From the start of a shutdown: how long handlers were given.
        self._grace_ms: int | None = None
        self._complaints = Complaints()

        self._beats = 0
        self._last_beat_at = -math.inf
        self._beat_by = math.inf
        self._newest_stored_beat = 0
        self._predecessors: list[str] = []
        # The numbers of the first heartbeats that name the predecessors, and that say `stopped`.
        self._succession_beat = math.inf
        self._farewell_beat = math.inf

    def inherit(self, left: dict[str, list[Saved]]) -> None:
        for instance, results in left.items():
            for saved in results:
                if is_own_subject(saved.callback, "callback", self._settings.app):
                    self.results.inherit(instance, saved)
        self._predecessors = list(left)[:NAMED_PREDECESSORS]

    def connected(self) -> None:
        """There is a new connection, and it leads to the right cluster."""
        self.is_connected = True
        self._pulls = Pulls(self._settings.app, self._outbox)
        self._outbox.resend_all()
        self._beat_at_once()

    def disconnected(self) -> None:
        self.is_connected = False
        self._asks.forget_unsent()
        self.logs.pause()

    def leave(self, grace: float, now: float) -> None:
        """A second call gives a grace that was cut short."""
        self._grace_ms = round(grace * 1000)
        self._stop_taking(now)

    def say_farewell(self) -> None:
        self._farewell_beat = self._beats + 1
        self._beat_at_once()

    def farewell_is_stored(self) -> bool:
        return self._newest_stored_beat >= self._farewell_beat

    def received(self, subject: str, status: str | None, payload: bytes, now: float) -> None:
        try:
            # A pulled message keeps the subject that it was published on.
            if subject.startswith("jetjob.trigger."):
                self._pulls.delivered()
                self._pulled(decode(payload, type=Directive).trigger)
            elif subject.startswith("jetjob.executor."):
                self._directed(decode(payload, type=Directive), now)
            else:
                self._answered(subject, status, payload, now)
        except (ValueError, *UNREADABLE) as error:
            self._complaints.add("skipped a malformed message", f"on {subject}: {error}")

    def ended(self, attempt: Attempt, ending: Ending, now: float) -> None:
        """A handler has really ended, and its slot is free."""
        run, report = self.running.end(attempt, ending)
        self.results.add(run.ask.callback, report, now, behind_log=self.logs.close(run.log))

    def expire(self, now: float) -> None:
        self._asks.expire(now)
        self.running.expire(now)
        self.results.expire(now)

    def take_messages(self, now: float) -> list[Message]:
        """What was passed in since the last call travels in the same lists."""
        if not self.is_connected:
            return []
        self._ask_from_backlog()
        free = self._free()
        self._beat(free, now)
        self._asks.send(free, now)
        if not self._settings.reserved:
            self._pulls.send(free, now)
        self.logs.send(now)
        self.results.send()
        return self._outbox.take(now)

    def _is_taking(self) -> bool:
        return self._grace_ms is None and not self._is_drained

    def _free(self) -> int:
        if not self._is_taking() or self.results.is_full():
            return 0
        return min(self._asks.room(), self._settings.slots - len(self._asks.open) - len(self.running.runs))

    def _is_known(self, attempt: str) -> bool:
        is_held = attempt in self._asks.open or attempt in self.running.runs or attempt in self.results.own
        return is_held or attempt in self._backlog

    def _checked(self, trigger: Trigger | None) -> Trigger:
        if trigger is None:
            raise ValueError("it is of no kind that is expected there")
        app = self._settings.app
        if not is_own_subject(trigger.start, "start", app) or not is_own_subject(trigger.callback, "callback", app):
            raise ValueError("it names a subject that is not this app's")
        return trigger

    def _pulled(self, trigger: Trigger | None) -> None:
        trigger = self._checked(trigger)
        self._ask_from_backlog()
        free = self._free()
        for offer in trigger.offers:
            if self._is_known(offer.attempt):
                continue
            if free and offer.handler in self._handlers:
                free -= 1
                self._asks.add(Ask(offer.attempt, trigger.start, trigger.callback))
            else:
                self._asks.hand_back(offer.attempt, trigger.start)

    def _directed(self, directive: Directive, now: float) -> None:
        if directive.cancel is not None:
            for cancel in directive.cancel:
                self._backlog.remove(cancel.attempt)
                self._asks.give_up(cancel.attempt, now)
                self.running.cancel(cancel.attempt, Stop.TIMED_OUT if cancel.timed_out else Stop.KILLED, now)
        elif directive.drain is not None:
            if directive.drain != self._is_drained:
                self._is_drained = directive.drain
                self._beat_at_once()
                if self._is_drained:
                    self._stop_taking(now)
        else:
            trigger = self._checked(directive.trigger)
            for offer in trigger.offers:
                if self._is_taking() and offer.handler in self._handlers and not self._is_known(offer.attempt):
                    self._backlog.add(Ask(offer.attempt, trigger.start, trigger.callback), offer.rank)

    def _ask_from_backlog(self) -> None:
        for _ in range(min(len(self._backlog), self._free())):
            self._asks.add(self._backlog.pop())

    def _stop_taking(self, now: float) -> None:
        self._backlog = Backlog()
        for attempt in list(self._asks.open):
            self._asks.give_up(attempt, now)
        self._beat_at_once()

    def _report_handed_back(self, ask: Ask, now: float) -> None:
        self.results.add(ask.callback, Report(ask.attempt, ask.nonce, "handed_back"), now)

    def _answered(self, ticket: str, status: str | None, payload: bytes, now: float) -> None:
        kind, number, sent_at = parse_ticket(ticket)
        if kind == "pull":
            self._pulls.ended(number, status, now)
        elif kind == "start":
            # With a status, the partition has no owner just now, and the request will be repeated.
            if not status:
                self._settle(number, decode(payload, type=StartReply), sent_at, now)
        elif (ack := Ack() if status else decode(payload, type=Ack)).error or ack.seq <= 0:
            cause = ack.error.description if ack.error else "no stream confirms it"
            self._complaints.add("NATS did not store a message, trying again", f"a {kind}: {cause}")
            if kind == "heartbeat":
                self._beat_by = min(self._beat_by, now + BEAT_AGAIN_AFTER)
        elif kind == "heartbeat":
            self._beat_stored(number, sent_at, now)
        else:
            self._outbox.stored(number)

    def _settle(self, nonce: int, reply: StartReply, asked_at: float, now: float) -> None:
        before, starting = len(self._asks.open), []
        for refused in reply.refused:
            self._asks.settle(refused, nonce)
        for grant in reply.granted:
            # A stale grant is passed over: the request's next repeat brings a fresh one or a refusal.
            is_stale = now - asked_at > GRANT_FRESH_FOR or self.running.lease_is_spent(grant, asked_at, now)
            if is_stale or not (ask := self._asks.settle(grant.attempt, nonce)):
                continue
            if self._can_run(grant, reply):
                log, inputs = AttemptLog(grant), reply.inputs[grant.step.inputs] if grant.step else None
                starting.append(Attempt(grant, self._settings.name, partial(self.logs.write, log), self._ask, inputs))
                self.running.add(ask, starting[-1], log, asked_at, now)
            else:
                self._report_handed_back(ask, now)
        self._asks.answered(nonce, before - len(self._asks.open), asked_at, now)
        self._runner.start(starting)

    def _can_run(self, grant: Grant, reply: StartReply) -> bool:
        # The job may have been given another handler since it was offered.
        if grant.handler not in self._handlers:
            return False
        # Only a step may be of another app's job.
        if grant.step:
            return 0 <= grant.step.inputs < len(reply.inputs)
        return grant.job.startswith(f"{self._settings.app}/")

    def _beat_at_once(self) -> None:
        self._beat_by = -math.inf

    def _beat(self, free: int, now: float) -> None:
        if self._predecessors and not self.results.inherited and self._succession_beat == math.inf:
            self._succession_beat = self._beats + 1
            self._beat_at_once()
        every = max(SHORTEST_BEAT, min(self.running.shortest_lease / BEATS_PER_LEASE, BEAT_EVERY))
        if now < min(self._beat_by, self._last_beat_at + every):
            return
        self._beats, self._last_beat_at, self._beat_by = self._beats + 1, now, math.inf
        settings = self._settings
        heartbeat = Heartbeat(
            format=FORMAT,
            name=settings.name,
            state="stopped" if self._beats >= self._farewell_beat else "online" if self._is_taking() else "draining",
            handlers=sorted(self._handlers),
            steps=True,
            slots=settings.slots,
            free=free,
            nonce=self._asks.nonce,
            holding=[*self._asks.open, *self.running.runs, *self.results.own],
            progress=self.running.progress(),
            replaces=self._predecessors if self._beats >= self._succession_beat else [],
            sdk=f"python/{VERSION}",
            grace_ms=self._grace_ms,
            labels=settings.labels or None,
            reserved=settings.reserved,
            jobs=self._jobs,
        )
        subject = f"jetjob.heartbeat.{settings.app}.{settings.instance}"
        self._outbox.send("heartbeat", self._beats, subject, encode(heartbeat), now, with_id=True)

    def _beat_stored(self, number: int, sent_at: float, now: float) -> None:
        self.running.renew_leases(sent_at, now)
        if self._newest_stored_beat < self._succession_beat <= number:
            self._disk.forget_predecessors()
        self._newest_stored_beat = max(self._newest_stored_beat, number)
