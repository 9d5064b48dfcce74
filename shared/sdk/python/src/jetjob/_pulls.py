"""Requests for triggers from the app's consumer."""

from __future__ import annotations

import math

from ._outbox import Outbox
from ._wire import encode

OUTSTANDING = 2
EXPIRES = 2.0
# Some servers answer nothing while the consumer does not exist, so pulls are short until one is answered.
PROBE = 0.25
LOST_AFTER_EXPIRY = 0.5


class Pulls:
    """Of one connection."""

    def __init__(self, app: str, outbox: Outbox) -> None:
        self._subject = f"$JS.API.CONSUMER.MSG.NEXT.JETJOB_TRIGGERS.{app}"
        self._outbox = outbox
        # When each outstanding pull counts as lost, by its number.
        self._lost_at: dict[int, float] = {}
        self._sent = 0
        self._consumer_answers = False
        self._paused_until = -math.inf

    def delivered(self) -> None:
        """A delivery does not say which pull it answers, but the server takes them in order."""
        self._lost_at.pop(min(self._lost_at, default=0), None)
        self._consumer_answers = True

    def ended(self, number: int, status: str | None, now: float) -> None:
        self._lost_at.pop(number, None)
        self._consumer_answers = status == "408"
        if not self._consumer_answers:
            self._paused_until = now + PROBE

    def send(self, free: int, now: float) -> None:
        for number in [number for number, at in self._lost_at.items() if at <= now]:
            del self._lost_at[number]
            self._consumer_answers = False
        while now >= self._paused_until and len(self._lost_at) < min(free, OUTSTANDING):
            expires = EXPIRES if self._consumer_answers else PROBE
            self._sent += 1
            self._lost_at[self._sent] = now + expires + LOST_AFTER_EXPIRY
            request = encode({"batch": 1, "expires": int(expires * 1e9)})
            self._outbox.send("pull", self._sent, self._subject, request, now)
