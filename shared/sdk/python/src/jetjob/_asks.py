"""Start requests: attempts that have a slot set aside and wait for the owner's word."""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ._outbox import Outbox
from ._settings import Settings
from ._wire import LIST_ITEMS, StartRequest, encode

REPEAT_EVERY = 0.25
GIVE_UP_AFTER = 5.0
# An answer this slow warns that grants will soon arrive stale.
SLOW_ANSWER = 1.0
NARROWEST_WINDOW = 16


@dataclass
class Ask:
    attempt: str
    start: str
    callback: str
    # 0 until it has been sent.
    nonce: int = 0


@dataclass
class Lane:
    """What gathers for one start subject."""

    start: dict[str, Ask] = field(default_factory=dict)
    hand_back: list[str] = field(default_factory=list)
    latest_nonce: int = 0


@dataclass
class Request:
    subject: str
    open: dict[str, Ask]
    first_sent: float
    repeat_at: float


class Asks:
    def __init__(self, settings: Settings, outbox: Outbox, on_given_up: Callable[[Ask, float], None]) -> None:
        self.open: dict[str, Ask] = {}
        self.nonce = 0
        self._settings = settings
        self._outbox = outbox
        self._on_given_up = on_given_up
        self._lanes: defaultdict[str, Lane] = defaultdict(Lane)
        self._requests: dict[int, Request] = {}
        self._window = sys.maxsize
        self._narrowed_at = -math.inf

    def room(self) -> int:
        """How many more attempts may wait for an answer."""
        return max(0, self._window - len(self.open))

    def add(self, ask: Ask) -> None:
        self.open[ask.attempt] = self._lanes[ask.start].start[ask.attempt] = ask

    def hand_back(self, attempt: str, subject: str) -> None:
        self._lanes[subject].hand_back.append(attempt)

    def settle(self, attempt: str, nonce: int) -> Ask | None:
        """Ends the wait for an attempt if it is open under this nonce. So a grant counts once."""
        request = self._requests.get(nonce)
        if not request or not request.open.pop(attempt, None):
            return None
        if not request.open:
            del self._requests[nonce]
        return self.open.pop(attempt)

    def answered(self, nonce: int, settled: int, asked_at: float, now: float) -> None:
        if settled and (request := self._requests.get(nonce)):
            request.repeat_at = now
        # Ask for less at a time while owners are behind. Otherwise every grant would come too late to be used,
        # and handing those back would keep the owners behind for good.
        if now - asked_at <= SLOW_ANSWER:
            self._window += settled
        elif asked_at > self._narrowed_at:
            self._window = max(min(len(self.open) + settled, self._window) // 4, NARROWEST_WINDOW)
            self._narrowed_at = now

    def give_up(self, attempt: str, now: float) -> None:
        if not (ask := self.open.get(attempt)):
            return
        if self.settle(attempt, ask.nonce):
            self._on_given_up(ask, now)
        else:
            del self.open[attempt], self._lanes[ask.start].start[attempt]
            self.hand_back(attempt, ask.start)

    def forget_unsent(self) -> None:
        """The owner offers these again."""
        self._lanes.clear()
        self.open = {attempt: ask for attempt, ask in self.open.items() if ask.nonce}

    def expire(self, now: float) -> None:
        for request in [request for request in self._requests.values() if now - request.first_sent >= GIVE_UP_AFTER]:
            for attempt in list(request.open):
                self.give_up(attempt, now)

    def send(self, free: int, now: float) -> None:
        for nonce, request in self._requests.items():
            if request.repeat_at <= now:
                request.repeat_at = now + REPEAT_EVERY
                self._send(request.subject, nonce, free, list(request.open), [], now)
        for subject, lane in list(self._lanes.items()):
            while (lane.start or lane.hand_back) and not self._is_gathering(lane, now):
                self._send_new(subject, lane, free, now)
            if lane.latest_nonce not in self._requests:
                del self._lanes[subject]

    def _is_gathering(self, lane: Lane, now: float) -> bool:
        """Asks gather behind the previous request until it is answered or overdue."""
        previous = self._requests.get(lane.latest_nonce)
        can_gain = bool(lane.start) and max(len(lane.start), len(lane.hand_back)) < LIST_ITEMS
        return can_gain and previous is not None and now - previous.first_sent < REPEAT_EVERY

    def _send_new(self, subject: str, lane: Lane, free: int, now: float) -> None:
        self.nonce += 1
        asks = {attempt: lane.start.pop(attempt) for attempt in list(lane.start)[:LIST_ITEMS]}
        for ask in asks.values():
            ask.nonce = self.nonce
        if asks:
            self._requests[self.nonce] = Request(subject, asks, now, now + REPEAT_EVERY)
            lane.latest_nonce = self.nonce
        self._send(subject, self.nonce, free, list(asks), lane.hand_back[:LIST_ITEMS], now)
        del lane.hand_back[:LIST_ITEMS]

    def _send(self, subject: str, nonce: int, free: int, start: list[str], hand_back: list[str], now: float) -> None:
        request = StartRequest(self._settings.instance, self._settings.name, nonce, free, start, hand_back)
        self._outbox.send("start", nonce, subject, encode(request), now)
