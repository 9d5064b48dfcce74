"""The executor's own log."""

import logging
import math
import time
from collections import Counter

log = logging.getLogger("jetjob")

REMIND_EVERY = 30.0


def one_line(cause: object) -> str:
    """Short and on one line, although it may quote whatever was received."""
    return " ".join(str(cause)[:300].split()) or type(cause).__name__


class Complaints:
    """Warns of faults that may come in floods: of each kind at once, and then now and again with a count."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._said_at: dict[str, float] = {}

    def add(self, kind: str, cause: object) -> None:
        self._counts[kind] += 1
        if (now := time.monotonic()) - self._said_at.get(kind, -math.inf) >= REMIND_EVERY:
            self._said_at[kind] = now
            log.warning("%s (%d so far): %s", kind, self._counts[kind], one_line(cause))
