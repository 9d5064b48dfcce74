"""A connection to NATS that restores itself, and keeps to the cluster that it first found.

Each connection has a client of its own, with the client's reconnecting turned off. So nothing that was queued for
one server can reach another, and nothing is subscribed to or sent before the cluster is verified.
"""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import random
import re
import time
from collections.abc import Iterable
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit
from uuid import UUID

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from ._access import Access
from ._complaints import Complaints, log, one_line
from ._errors import Error
from ._outbox import Message
from ._settings import Identity, named
from ._wire import FORMAT, MIB, UNREADABLE, Cluster, decode

READ_CLUSTER = "$JS.API.DIRECT.GET.KV_jetjob_meta.$KV.jetjob_meta.cluster"
NO_CLUSTER_YET = (
    "waiting for an admin: this NATS has no jetjob cluster yet (behind a leaf node, check JETJOB_NATS_DOMAIN)"
)
OLDEST_SERVER = [2, 10, 23]
PAUSE = 0.2
TRY_ELSEWHERE_AFTER = 2.0
# Above this, a message is lost like any other. What matters is repeated.
UNWRITTEN_BYTES = 16 * MIB


class Listener(Protocol):
    def joined(self, cluster: UUID) -> None: ...
    def connected(self) -> None: ...
    def disconnected(self) -> None: ...
    def received(self, subject: str, status: str | None, payload: bytes) -> None:
        """A reply's `subject` is the ticket of what it answers."""


class Server(NamedTuple):
    url: str
    # For a server that the cluster announced by its IP address: the name that its certificate must have.
    tls_name: str | None = None


class Link:
    def __init__(self, identity: Identity, access: Access, listener: Listener) -> None:
        self._identity = identity
        self._access = access
        self._listener = listener
        self._named = [Server(url) for url in random.sample(access.urls, len(access.urls))]
        self._servers = self._named.copy()
        self._cluster: UUID | None = None
        self._verified: Client | None = None
        self._connections = 0
        self._inbox = ""
        self._was_let_in = False
        self._is_closed = False
        self._said: set[str] = set()
        self._complaints = Complaints()

    async def run(self) -> None:
        """Goes on until closed. Raises an error that waiting would not mend, but only before it has joined."""
        while not self._is_closed:
            server, client = self._servers[0], Client()
            try:
                if await self._connect(client, server) and await self._verify(client):
                    await self._use(client, server)
            finally:
                # A peer that takes no bytes would hold the closing up for good.
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(client.close(), PAUSE)
            self._servers.append(self._servers.pop(0))
            await asyncio.sleep(PAUSE / len(self._servers))

    def close(self) -> None:
        self._is_closed = True
        self._verified = None

    async def send(self, messages: Iterable[Message]) -> None:
        """Never waits."""
        for subject, ticket, payload, message_id in messages:
            client = self._verified
            if client and client.is_connected and client.pending_data_size < UNWRITTEN_BYTES:
                headers = {"Nats-Msg-Id": message_id} if message_id else None
                try:
                    await client.publish(self._access.route(subject), payload, self._inbox + ticket, headers)
                except nats.errors.Error as error:
                    self._complaints.add("cannot send a message", error)

    async def _connect(self, client: Client, server: Server) -> bool:
        causes: list[Exception] = []

        async def on_error(error: Exception) -> None:
            if not client.is_connected:
                causes.append(error)
            elif "permissions violation" in str(error):
                self._complaints.add("this NATS user lacks a permission; grant it in the server's config", error)
            elif not isinstance(error, (OSError, nats.errors.StaleConnectionError)):
                self._complaints.add("the NATS client reports an error", error)

        app, instance = self._identity.app, self._identity.instance
        try:
            await client.connect(
                server.url,
                name=f"jetjob executor {app} {self._identity.name}",
                inbox_prefix=f"jetjob.inbox.{app}.{instance}",
                error_cb=on_error,
                allow_reconnect=False,
                # The fewest that the client allows: with 0, it would dial a closed port for ever.
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=3,
                ping_interval=2,
                # With a limit, publishing would wait for the socket.
                pending_size=0,
                tls_hostname=server.tls_name,
                **self._access.options(),
            )
        except Exception as error:
            cause = causes[0] if causes else error
            refusal = self._access.refusal(server.url, cause)
            if refusal and not self._was_let_in:
                raise Error(refusal) from None
            self._say(refusal or self._access.waiting(server.url, cause), cause)
            return False
        if client.is_connected and self._cluster is None:
            check_server(client, server.url, self._access.domain)
        self._was_let_in |= client.is_connected
        return client.is_connected

    async def _verify(self, client: Client) -> bool:
        # Another address may be the right store.
        leave_at = time.monotonic() + TRY_ELSEWHERE_AFTER
        while client.is_connected and not self._is_closed and (len(self._servers) == 1 or time.monotonic() < leave_at):
            try:
                if self._accept(await read_cluster(client, self._access.route(READ_CLUSTER))):
                    return True
            except (nats.errors.Error, *UNREADABLE) as error:
                self._say("still asking NATS which jetjob cluster it holds", error)
            await asyncio.sleep(PAUSE)
        return False

    def _accept(self, found: Cluster | None) -> bool:
        if self._cluster is None:
            if found is None:
                self._say(NO_CLUSTER_YET)
                return False
            if found.format > FORMAT:
                raise Error(
                    f"the cluster has format {found.format}, and this executor knows only format {FORMAT}: "
                    "upgrade the executor"
                )
            self._cluster = found.id
            self._listener.joined(found.id)
        if found is None:
            problem = "holds no jetjob cluster, or is still electing a leader"
        elif found.id != self._cluster:
            problem = f"holds another cluster, {found.id}"
        elif found.format > FORMAT:
            problem = f"has the newer format {found.format}"
        else:
            return True
        self._say(
            f"refusing this NATS: it {problem}, and this executor belongs to cluster {self._cluster} "
            f"(format {FORMAT}). Check that the servers are one NATS cluster, or restart the executor to move it"
        )
        return False

    async def _use(self, client: Client, server: Server) -> None:
        app, instance = self._identity.app, self._identity.instance
        # An answer to what was sent on an earlier connection finds no subscriber.
        self._connections += 1
        inbox = self._inbox = f"jetjob.inbox.{app}.{instance}.{self._connections}."

        async def on_message(message: Msg) -> None:
            if self._verified is client:
                status = message.headers.get("Status") if message.headers else None
                self._listener.received(message.subject.removeprefix(inbox), status, message.data)

        try:
            for subject in (f"{inbox}>", f"jetjob.executor.{app}.{instance}"):
                await client.subscribe(subject, cb=on_message)
        except nats.errors.ConnectionClosedError:
            return
        log.info("%s of the app %s is on cluster %s at %s", self._identity.name, app, self._cluster, server.url)
        self._said.clear()
        self._verified = client
        self._listener.connected()
        # The client's callbacks come only once the socket has closed, which may be never.
        while client.is_connected and not self._is_closed:
            await asyncio.sleep(PAUSE / 4)
        self._verified = None
        self._listener.disconnected()
        if not self._is_closed:
            log.warning("lost the connection to NATS; trying to connect again")
        host = server.tls_name or urlsplit(server.url).hostname
        announced = [Server(url.geturl(), host if is_ip(url.hostname) else None) for url in client.discovered_servers]
        known: dict[str, Server] = {}
        for other in (server, *self._named, *announced):
            known.setdefault(urlsplit(other.url).netloc, other)
        self._servers = list(known.values())

    def _say(self, complaint: str, cause: Exception | None = None) -> None:
        """Once for an outage, and not on every try."""
        if complaint not in self._said:
            self._said.add(complaint)
            log.warning("%s", f"{complaint} ({one_line(cause)})" if cause else complaint)


def check_server(client: Client, url: str, domain: str | None) -> None:
    """Refuses a server that no admin could work with."""
    # The client has no public way to tell whether there is JetStream.
    info = client._server_info
    version = str(info.get("version"))
    if [int(number) for number in re.findall("[0-9]+", version)[:3]] < OLDEST_SERVER:
        problem = f"is version {one_line(version)}, which can lose or double writes"
        raise Error(f"NATS at {url} {problem}: upgrade to {'.'.join(map(str, OLDEST_SERVER))} or later")
    if not info.get("jetstream") and not domain:
        remedy = f"start nats-server with -js, or if it is a leaf node, set {named('nats_domain')} to the hub's domain"
        raise Error(f"NATS at {url} has no JetStream: {remedy}")


async def read_cluster(client: Client, subject: str) -> Cluster | None:
    try:
        reply = await client.request(subject, timeout=2)
    except nats.errors.NoRespondersError:
        return None
    return decode(reply.data, type=Cluster) if reply.data else None


def is_ip(host: str | None) -> bool:
    try:
        ipaddress.ip_address(host or "")
    except ValueError:
        return False
    return True
