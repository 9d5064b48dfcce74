"""The executor as a program sees it: its settings, its handlers, and the ways to run it."""

from __future__ import annotations

import asyncio
import inspect
import logging
import os
import signal
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar, overload

from msgspec import Raw

from ._access import Access
from ._complaints import log
from ._errors import Error, RequestError
from ._jobs import JobOptions, define
from ._requests import Requests
from ._runner import Handler
from ._service import Service
from ._settings import Given, Settings, check_label
from ._tasks import Tasks
from ._wire import KIB, Response, encode

if TYPE_CHECKING:
    from typing_extensions import Unpack

# With the other limits, these keep a heartbeat inside one NATS message.
HANDLER_LIST_BYTES = 64 * KIB
JOB_LIST_BYTES = 128 * KIB

H = TypeVar("H", bound=Handler)
E = TypeVar("E", bound="Executor")


class Executor:
    """Runs an app's handlers when admins offer work.

    A setting that is left out comes from its variable, such as JETJOB_NATS for `nats`. Settings are read and checked
    when the executor starts, so that importing a module of handlers needs none.
    """

    def __init__(
        self,
        app: str | None = None,
        *,
        name: str | None = None,
        data_dir: str | os.PathLike[str] | None = None,
        concurrency: int | None = None,
        grace: float | timedelta | str | None = None,
        log_limit: int | str | None = None,
        labels: Mapping[str, str] | str | None = None,
        reserved: bool | None = None,
        nats: str | list[str] | None = None,
        nats_user: str | None = None,
        nats_password: str | None = None,
        nats_token: str | None = None,
        nats_creds: str | os.PathLike[str] | None = None,
        nats_nkey: str | os.PathLike[str] | None = None,
        nats_tls_ca: str | os.PathLike[str] | None = None,
        nats_tls_cert: str | os.PathLike[str] | None = None,
        nats_tls_key: str | os.PathLike[str] | None = None,
        nats_tls_first: bool | None = None,
        nats_domain: str | None = None,
    ) -> None:
        self._given = Given(
            {
                "app": app,
                "name": name,
                "data_dir": data_dir,
                "concurrency": concurrency,
                "grace": grace,
                "log_limit": log_limit,
                "labels": labels,
                "reserved": reserved,
                "nats": nats,
                "nats_user": nats_user,
                "nats_password": nats_password,
                "nats_token": nats_token,
                "nats_creds": nats_creds,
                "nats_nkey": nats_nkey,
                "nats_tls_ca": nats_tls_ca,
                "nats_tls_cert": nats_tls_cert,
                "nats_tls_key": nats_tls_key,
                "nats_tls_first": nats_tls_first,
                "nats_domain": nats_domain,
            }
        )
        self._handlers: dict[str, Handler] = {}
        self._jobs: list[object] = []
        self._service: Service | None = None
        # Unlike the above, it stays through a shutdown, in which handlers may still use it.
        self._requests: Requests | None = None
        self.tasks = Tasks(self._ask)
        """This app's tasks, while the executor runs."""

    @overload
    def handler(self, name: str = ..., /, **options: Unpack[JobOptions]) -> Callable[[H], H]: ...
    @overload
    def handler(self, function: H, /, **options: Unpack[JobOptions]) -> H: ...
    def handler(self, target: str | H | None = None, /, **options: Unpack[JobOptions]) -> H | Callable[[H], H]:
        """Registers a function, plain or async, under its own name or the one given. It is returned unchanged.

        With options, it also declares a job for it. To declare several, repeat the decorator with another `job`.
        """
        if target is None or isinstance(target, str):
            return lambda function: self._register(target, function, options)
        return self._register(None, target, options)

    def run(self) -> None:
        """Works as the program's main loop, until SIGTERM or SIGINT. A second signal ends the grace period.

        Sets up logging to stderr if the program has not. An `Error` ends the program with its message.
        """
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        pid, signals = os.getpid(), 0

        def on_signal(number: int, _frame: object) -> None:
            nonlocal signals
            if os.getpid() != pid:
                # A forked child, such as a process pool's worker, must still die of the signal.
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)
            signals += 1
            if self._service:
                self._service.shut_down(hurry=signals > 1)

        previous = {number: signal.signal(number, on_signal) for number in (signal.SIGTERM, signal.SIGINT)}
        try:
            service = self._start(None)
            if signals:
                service.shut_down()
            service.done.result()
        except Error as error:
            raise SystemExit(f"jetjob: {error}") from None
        finally:
            self._shut_down()
            for number, handler in previous.items():
                signal.signal(number, handler)

    def start(self) -> None:
        """Starts working beside the program, on threads of its own. It does not wait for NATS.

        Raises `Error` for a wrong setting. What ends the executor later, such as a refused login, is logged at once
        and raised by `stop`.
        """
        self._start(None).done.add_done_callback(report_end)

    def stop(self) -> None:
        """Takes no new work, lets handlers finish within the grace period, and returns when all is reported."""
        if done := self._shut_down():
            done.result()

    def __enter__(self: E) -> E:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def __aenter__(self: E) -> E:
        """As `start`, but async handlers run on the caller's event loop, and so can share its connections."""
        self._start(asyncio.get_running_loop()).done.add_done_callback(report_end)
        return self

    async def __aexit__(self, *_: object) -> None:
        if done := self._shut_down():
            await asyncio.wrap_future(done)

    def _ask(self, kind: str, fields: object) -> Future[Response]:
        if not self._requests:
            raise RequestError("closed", "the executor has not started: start it, or use a jetjob.Client")
        return self._requests.ask(kind, fields)

    def _register(self, name: str | None, function: H, options: JobOptions) -> H:
        name = check_label("a handler's name", getattr(function, "__name__", "") if name is None else name)
        if name in self._handlers and not (options and self._handlers[name] == function):
            raise Error(f"the handler {name!r} is registered twice")
        if self._service:
            raise Error(f"the handler {name!r} comes too late: register it before the executor starts")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise Error(f"the handler {name!r} is a generator, so calling it would do nothing")
        try:
            inspect.signature(function, follow_wrapped=False).bind(None)
        except TypeError:
            raise Error(f"the handler {name!r} must be a function of one argument, its context") from None
        if options:
            self._jobs.append(define(name, options))
        self._handlers[name] = function
        return function

    def _start(self, loop: asyncio.AbstractEventLoop | None) -> Service:
        if self._service:
            raise Error("this executor is already running")
        if len(encode(list(self._handlers))) > HANDLER_LIST_BYTES:
            raise Error(f"the handlers' names together exceed {HANDLER_LIST_BYTES} bytes")
        jobs = Raw(encode(self._jobs)) if self._jobs else None
        if jobs and len(jobs) > JOB_LIST_BYTES:
            raise Error(f"the declared jobs together exceed {JOB_LIST_BYTES} bytes")
        self._service = Service(Settings.read(self._given), Access(self._given), self._handlers.copy(), jobs, loop)
        self._requests = self._service.requests
        self._service.start()
        return self._service

    def _shut_down(self) -> Future[None] | None:
        service, self._service = self._service, None
        if not service:
            return None
        service.shut_down()
        return service.done


def report_end(done: Future[None]) -> None:
    if error := done.exception():
        log.error("the executor has stopped: %s", error, exc_info=None if isinstance(error, Error) else error)
