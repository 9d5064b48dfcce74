"""What the executor raises, and what handlers raise."""

from __future__ import annotations

from datetime import timedelta


class Error(Exception):
    """Why an executor cannot start, or could not end in good order. One line, with no secret in it."""


class Failure(Exception):
    """Fails the attempt with this message and no traceback. It is retried if the job has retries left."""


class GiveUp(Failure):
    """A failure that no retry would cure."""


class Later(Failure):
    """Asks to be tried again `after` a while, given in seconds or as a timedelta. That spends no retry."""

    def __init__(self, after: float | timedelta, message: str = "") -> None:
        # Both arguments are passed on so that it can be pickled, as in a process pool.
        super().__init__(after, message)
        self.after = after if isinstance(after, timedelta) else timedelta(seconds=after)

    def __str__(self) -> str:
        return str(self.args[1])
