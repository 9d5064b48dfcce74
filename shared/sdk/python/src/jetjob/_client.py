"""For a program that schedules tasks and is no executor."""

from __future__ import annotations

import asyncio
import os
import threading
from concurrent.futures import Future
from typing import TypeVar
from uuid import UUID

from ._access import Access
from ._errors import Error, RequestError
from ._link import Link
from ._loops import News, owning, race
from ._requests import Requests
from ._settings import Given, Identity, new_instance, read_app
from ._tasks import Tasks
from ._wire import Response

CLOSED = "the client is closed"

C = TypeVar("C", bound="Client")


class Client:
    """Reaches an app's tasks, with an executor's NATS settings. Any thread and any event loop may share it.

    It reads its settings and connects at the first call in each process, so it may be made before a fork.
    """

    def __init__(
        self,
        app: str | None = None,
        *,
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
        self.tasks = Tasks(self._ask)
        self._lock = threading.Lock()
        # By process. A child keeps its parent's, since freeing that would close a socket and a poller that they share.
        self._connections: dict[int, Connection] = {}
        self._is_closed = False

    def close(self) -> None:
        """Calls that still wait raise `RequestError`."""
        with self._lock:
            self._is_closed = True
        if connection := self._connections.get(os.getpid()):
            connection.close()

    def __enter__(self: C) -> C:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, kind: str, fields: object) -> Future[Response]:
        with self._lock:
            if self._is_closed:
                raise RequestError("closed", CLOSED)
            connection = self._connections.get(os.getpid())
            # A login that was refused may have been mended since.
            if not connection or connection.has_ended:
                identity = Identity(read_app(self._given), "a client", new_instance())
                connection = self._connections[os.getpid()] = Connection(identity, Access(self._given))
        return connection.requests.ask(kind, fields)


class Connection:
    """A link that carries only requests, on a thread of its own."""

    def __init__(self, identity: Identity, access: Access) -> None:
        self._loop = asyncio.new_event_loop()
        self._closing = News(self._loop)
        self._link = Link(identity, access, self)
        self.requests = Requests(identity, self._loop)
        self.has_ended = False
        self._thread = threading.Thread(target=self._run, name="jetjob-client", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def joined(self, cluster: UUID) -> None:
        """A client keeps nothing for a cluster."""

    def connected(self) -> None:
        self.requests.connected()

    def disconnected(self) -> None:
        """Requests are repeated whatever becomes of them."""

    def received(self, subject: str, status: str | None, payload: bytes) -> None:
        self.requests.received(subject, status, payload)

    def _run(self) -> None:
        because, link = CLOSED, self._link
        with owning(self._loop):
            try:
                self._loop.run_until_complete(race(link.run(), self.requests.run(link.send), self._closing.wait()))
            except Error as error:
                because = str(error)
            finally:
                link.close()
                self.has_ended = True
                self.requests.close(because)
