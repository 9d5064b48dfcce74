"""Gets the executor's thread its turns while many handlers compute.

It needs the interpreter's lock several times for each message, and each time waits behind all other threads, which
keep the lock for one switch interval apiece. A shorter interval costs them throughput, so it is set only when needed.
"""

from __future__ import annotations

import sys

STARVED_AFTER = 0.5
SHORT_INTERVAL = 0.001
SHORT_FOR = 30.0


class Switching:
    def __init__(self) -> None:
        self._usual: float | None = None
        self._restore_at = 0.0

    def observe(self, lateness: float, now: float) -> None:
        if lateness > STARVED_AFTER:
            self._restore_at = now + SHORT_FOR
            if (interval := sys.getswitchinterval()) > SHORT_INTERVAL:
                self._usual = interval
                sys.setswitchinterval(SHORT_INTERVAL)
        elif now >= self._restore_at:
            self.restore()

    def restore(self) -> None:
        if self._usual:
            sys.setswitchinterval(self._usual)
            self._usual = None
