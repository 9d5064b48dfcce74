"""Where NATS is, and how to be let in."""

from __future__ import annotations

import re
import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from nats.aio.client import RawCredentials
from nats.errors import SecureConnWantedError

from ._errors import Error
from ._settings import Given, named, parse_switch
from ._wire import NAME

Login = dict[str, Any]


class Access:
    def __init__(self, given: Given) -> None:
        self.urls, in_url = parse_urls(given.get("nats"))
        logins = {f"the credentials in {named('nats')}": in_url} if in_url else {}
        if pair := given.both("nats_user", "nats_password"):
            logins[f"{named('nats_user')} with {named('nats_password')}"] = {"user": pair[0], "password": pair[1]}
        if token := given.get("nats_token"):
            logins[named("nats_token")] = {"token": token}
        if creds := given.get("nats_creds"):
            logins[named("nats_creds")] = {"user_credentials": read_creds(creds)}
        if nkey := given.get("nats_nkey"):
            logins[named("nats_nkey")] = {"nkeys_seed_str": read_seed(nkey)}
        if len(logins) > 1:
            raise Error(f"{' and '.join(logins)} are different ways to log in to NATS: give only one")
        self._login_from, self._login = next(iter(logins.items()), ("", {}))
        ca, identity = given.get("nats_tls_ca"), given.both("nats_tls_cert", "nats_tls_key")
        # These are opened again later, when the program may have changed its working directory.
        self._creds = creds and str(Path(creds).absolute())
        self._nkey = nkey and str(Path(nkey).absolute())
        self._ca = ca and str(Path(ca).absolute())
        self._identity = [str(Path(path).absolute()) for path in identity or ()]
        self._is_tls_first = parse_switch(given, "nats_tls_first")
        self._tls()
        self.domain = given.get("nats_domain")
        if self.domain and not NAME.fullmatch(self.domain):
            raise Error(f"{named('nats_domain')} has ASCII letters, digits, - and _, and cannot be {self.domain!r}")

    def route(self, subject: str) -> str:
        """A leaf node passes on JetStream's own subjects only under their domain's name."""
        if self.domain and subject.startswith("$JS.API."):
            return f"$JS.{self.domain}.{subject.removeprefix('$JS.')}"
        return subject

    def options(self) -> dict[str, Any]:
        """For the client's `connect`. Files are read anew, so that renewing them needs no restart."""
        login = {"user_credentials": read_creds(self._creds)} if self._creds else self._login
        login = {"nkeys_seed_str": read_seed(self._nkey)} if self._nkey else login
        return {**login, "tls": self._tls(), "tls_handshake_first": self._is_tls_first}

    def waiting(self, url: str, error: Exception) -> str:
        # A server with handshake_first waits in silence, and then hangs up.
        is_silent = not self._is_tls_first and not isinstance(error, (ConnectionRefusedError, socket.gaierror))
        advice = f"; if it has handshake_first, set {named('nats_tls_first')}" if is_silent else ""
        return f"waiting for NATS at {url}, which cannot be reached{advice}"

    def refusal(self, url: str, error: Exception) -> str | None:
        """Tells a server that said no from one that could not be reached."""
        if isinstance(error, Error):
            return str(error)
        if "authorization violation" in str(error).lower():
            if self._login:
                return f"NATS at {url} refused the credentials: check {self._login_from}"
            ways = f"{named('nats_user')} and {named('nats_password')}, {named('nats_token')}, {named('nats_creds')}"
            return f"NATS at {url} asks for credentials: set {ways} or {named('nats_nkey')}"
        if isinstance(error, SecureConnWantedError):
            return f"NATS at {url} has no TLS, which the settings insist on: check {named('nats')} and the server"
        if isinstance(error, ssl.SSLCertVerificationError):
            remedy = f"check the host name, and set {named('nats_tls_ca')} to the authority that signed its certificate"
            return f"TLS with NATS at {url} failed ({error.verify_message.rstrip('.')}): {remedy}"
        if isinstance(error, ssl.SSLError) and "ALERT" in str(error):
            remedy = f"set {named('nats_tls_cert')} and {named('nats_tls_key')} to a certificate that the server trusts"
            return f"TLS with NATS at {url} failed ({error.reason}): {remedy}"
        if isinstance(error, ssl.SSLError) and self._is_tls_first and "WRONG_VERSION" in str(error):
            return f"NATS at {url} does not begin with TLS: {named('nats_tls_first')} is only for handshake_first"
        return None

    def _tls(self) -> ssl.SSLContext | None:
        if not self._ca and not self._identity and not self._is_tls_first:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self._ca:
            load_certificates(context, "nats_tls_ca", self._ca)
        else:
            context.load_default_certs()
        if self._identity:
            cert, key = self._identity
            # Loading the two together would not say which of them is at fault.
            load_certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), "nats_tls_cert", cert)
            try:
                # With no password at all, OpenSSL would ask for one on the terminal.
                context.load_cert_chain(cert, key, password="")
            except ssl.SSLError:
                raise unusable("nats_tls_key", key, "it holds no unencrypted PEM key for that certificate") from None
            except OSError as error:
                raise unusable("nats_tls_key", key, error.strerror) from None
        return context


def unusable(setting: str, path: str, cause: str | None) -> Error:
    return Error(f"cannot use {path!r} as {named(setting)}: {cause}")


def load_certificates(context: ssl.SSLContext, setting: str, path: str) -> None:
    try:
        context.load_verify_locations(path)
    except ssl.SSLError:
        raise unusable(setting, path, "it holds no certificate in well-formed PEM") from None
    except OSError as error:
        raise unusable(setting, path, error.strerror) from None


def read_creds(path: str) -> RawCredentials:
    """Rewrites the file's text, since the client misreads CRLF and never returns from a file with no JWT."""
    try:
        text = Path(path).read_text("ascii", errors="replace")
    except OSError as error:
        raise unusable("nats_creds", path, error.strerror) from None
    jwt = re.search(r"BEGIN NATS USER JWT-+\s+(\w[\w.=-]*)", text)
    seed = re.search(r"BEGIN USER NKEY SEED-+\s+(SU[A-D][A-Z2-7]{55})\b", text)
    if not jwt or not seed:
        raise unusable("nats_creds", path, "it does not hold a user JWT and an NKey seed")
    return RawCredentials(f"BEGIN NATS USER JWT\n{jwt[1]}\nBEGIN USER NKEY SEED\n{seed[1]}\n")


def read_seed(path: str) -> str:
    try:
        seed = re.search(r"\bSU[A-D][A-Z2-7]{55}\b", Path(path).read_text("ascii", errors="replace"))
    except OSError as error:
        raise unusable("nats_nkey", path, error.strerror) from None
    if not seed:
        raise unusable("nats_nkey", path, "it holds no user's NKey seed")
    return seed[0]


def parse_urls(text: str | None) -> tuple[list[str], Login]:
    """Parts the URLs from any credentials in them, so that no log line or error can show those."""
    if text is None:
        raise Error(f"no NATS server is named: set {named('nats')} to a URL such as nats://127.0.0.1:4222")
    urls, logins = [], []
    for number, value in enumerate(text.split(","), 1):
        if not (parsed := parse_url(value.strip())):
            # A comma in a password splits it over two values, so the whole list is judged.
            which = f"value {number}" if "@" in text else f"the value {value!r}"
            raise Error(f"{which} of {named('nats')} is not a NATS URL: write nats://HOST:PORT or tls://HOST:PORT")
        urls.append(parsed[0])
        logins.append(parsed[1])
    if any(login != logins[0] for login in logins):
        raise Error(f"the URLs of {named('nats')} hold different credentials: give all the same, with a comma as %2C")
    return urls, logins[0]


def parse_url(text: str) -> tuple[str, Login] | None:
    try:
        url = urlsplit(text if "://" in text else f"nats://{text}")
        port = 4222 if url.port is None else url.port
    except ValueError:
        return None
    host = url.hostname or ""
    goes_on = url.path not in ("", "/") or url.query or url.fragment
    if url.scheme not in ("nats", "tls") or not re.fullmatch(r"[\w.:%-]+", host) or not port or goes_on:
        return None
    login = {}
    if url.password is not None:
        login = {"user": unquote(url.username or ""), "password": unquote(url.password)}
    elif url.username:
        login = {"token": unquote(url.username)}
    return f"{url.scheme}://{f'[{host}]' if ':' in host else host}:{port}", login
