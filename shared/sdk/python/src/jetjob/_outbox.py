"""Messages on their way out, and those that are repeated until JetStream has stored them."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

RESEND_AFTER = 0.5


class Message(NamedTuple):
    subject: str
    # Ends the reply subject, and so comes back with the answer.
    ticket: str
    payload: bytes
    id: str | None


def parse_ticket(ticket: str) -> tuple[str, int, float]:
    """The kind, the number and the time of the send that a reply answers."""
    kind, number, sent_at_ms = ticket.split(".")
    return kind, int(number), int(sent_at_ms) / 1000


@dataclass
class Unstored:
    kind: str
    subject: str
    payload: bytes
    on_stored: Callable[[], None]
    resend_at: float = -math.inf


class Outbox:
    def __init__(self, instance: str) -> None:
        self._instance = instance
        self._messages: list[Message] = []
        self._unstored: dict[int, Unstored] = {}
        self._lists = 0

    def send(self, kind: str, number: int, subject: str, payload: bytes, now: float, *, with_id: bool = False) -> None:
        message_id = f"{self._instance}.{kind}.{number}" if with_id else None
        self._messages.append(Message(subject, f"{kind}.{number}.{int(now * 1000)}", payload, message_id))

    def store(self, kind: str, subject: str, payload: bytes, on_stored: Callable[[], None]) -> None:
        self._lists += 1
        self._unstored[self._lists] = Unstored(kind, subject, payload, on_stored)

    def stored(self, number: int) -> None:
        if unstored := self._unstored.pop(number, None):
            unstored.on_stored()

    def resend_all(self) -> None:
        for unstored in self._unstored.values():
            unstored.resend_at = -math.inf

    def take(self, now: float) -> list[Message]:
        for number, unstored in self._unstored.items():
            if unstored.resend_at <= now:
                unstored.resend_at = now + RESEND_AFTER
                self.send(unstored.kind, number, unstored.subject, unstored.payload, now, with_id=True)
        messages, self._messages = self._messages, []
        return messages
