"""What the executor raises, and what handlers raise."""

from __future__ import annotations

from datetime import timedelta


class Error(Exception):
    """Why an executor cannot start, or could not end in good order. One line, with no secret in it."""


class RequestError(Error):
    """A call about tasks or a checkpoint has failed. `code` is the admin's, as in the HTTP API, or one of these:

    - `unavailable`: no admin answered in 10 s. The call may or may not have been carried out.
    - `closed`: the executor or client has no connection and is not trying to get one. The same doubt holds.
    - `overloaded`: too many calls are waiting, and this one was not sent.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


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
