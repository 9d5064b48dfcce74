"""Settings from code, with variables as their defaults, and their checks."""

from __future__ import annotations

import os
import re
import socket
import unicodedata
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import platformdirs

from ._errors import Error
from ._wire import KIB, MIB, NAME

LABEL_BYTES = 255
MOST_SLOTS = 10_000
MOST_LABELS = 20
WORD_CHARS = 64

SIZE_UNITS = {"": 1, "b": 1, "kib": KIB, "mib": MIB, "gib": 1024 * MIB}
DURATION_UNITS = {
    unit: seconds
    for units, seconds in {
        "ns nsec nanos": 1e-9,
        "us µs usec": 1e-6,
        "ms msec millis": 1e-3,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
        "w wk wks week weeks": 604_800,
        "month months": 2_630_016,
        "y yr yrs year years": 31_557_600,
    }.items()
    for unit in units.split()
}
DURATION_PART = r"([0-9]{1,10}(?:\.[0-9]+)?)\s*([a-zµ]+)\s*"


def named(setting: str) -> str:
    return f"{setting} (JETJOB_{setting.upper()})"


class Given:
    """Each setting as text: what the code passed, or else its variable."""

    def __init__(self, arguments: Mapping[str, object]) -> None:
        self._arguments = arguments

    def get(self, setting: str) -> str | None:
        value = self._arguments.get(setting)
        if isinstance(value, timedelta):
            value = value.total_seconds()
        if setting == "grace" and isinstance(value, (int, float)):
            value = f"{value:f}s"
        if isinstance(value, (list, tuple)):
            value = ",".join(value)
        text = os.environ.get(f"JETJOB_{setting.upper()}") if value is None else str(value)
        # An unset shell variable must not turn off TLS or a login unnoticed.
        if text == "":
            raise Error(f"{named(setting)} is empty: give it a value or leave it out")
        return text

    def labels(self) -> list[tuple[str, str]]:
        """Here an empty text is allowed, and means none."""
        value = self._arguments.get("labels")
        if isinstance(value, Mapping):
            return [(str(name), str(text)) for name, text in value.items()]
        pairs = []
        for label in (os.environ.get("JETJOB_LABELS", "") if value is None else str(value)).split(","):
            name, sign, text = label.partition("=")
            if sign:
                pairs.append((name, text))
            elif label.strip():
                raise Error(f"in {named('labels')}, a label is written as NAME=VALUE, unlike {label!r}")
        return pairs

    def both(self, first: str, second: str) -> tuple[str, str] | None:
        """Two settings that are given together or not at all."""
        one, other = self.get(first), self.get(second)
        if one and other:
            return one, other
        if one or other:
            present, missing = (first, second) if one else (second, first)
            raise Error(f"{named(present)} needs {named(missing)} as well")
        return None


@dataclass(frozen=True)
class Identity:
    """Who is on a connection."""

    app: str
    name: str
    instance: str


@dataclass(frozen=True)
class Settings(Identity):
    data_dir: Path
    slots: int
    grace: float
    log_limit: int
    labels: dict[str, str]
    reserved: bool

    @classmethod
    def read(cls, given: Given) -> Settings:
        app = read_app(given)
        name = check_label(named("name"), given.get("name") or socket.gethostname())
        data_dir = given.get("data_dir") or platformdirs.user_state_path("jetjob") / "executors" / app / folder(name)
        labels, reserved = check_labels(given.labels()), parse_switch(given, "reserved")
        if reserved and not labels:
            raise Error(f"{named('reserved')} needs at least one label in {named('labels')}")
        return cls(
            app=app,
            name=name,
            # The program may change its working directory later.
            data_dir=Path(data_dir).absolute(),
            slots=parse_slots(given.get("concurrency") or "64"),
            grace=parse_grace(given.get("grace") or "30s"),
            log_limit=parse_log_limit(given.get("log_limit") or "16MiB"),
            labels=labels,
            reserved=reserved,
            instance=new_instance(),
        )


def read_app(given: Given) -> str:
    app = given.get("app")
    if app is None:
        raise Error(f"{named('app')} is not set: name the app that this program belongs to")
    if not NAME.fullmatch(app):
        raise Error(f"{named('app')} must be 1 to 64 ASCII letters, digits, - and _, and is {app!r}")
    return app


def new_instance() -> str:
    return os.urandom(10).hex()


def check_label(what: str, label: str) -> str:
    if not label.strip():
        raise Error(f"{what} must not be empty")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in label):
        raise Error(f"{what} must be UTF-8 with no control characters, and is {label!r}")
    if (size := len(label.encode())) > LABEL_BYTES:
        raise Error(f"{what} has at most {LABEL_BYTES} bytes, and this one has {size}")
    return label


def check_labels(pairs: list[tuple[str, str]]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for name, value in ((name.strip(), value.strip()) for name, value in pairs):
        if not is_word(name) or not is_word(value):
            rule = f"a name and a value each have 1 to {WORD_CHARS} letters, digits or - _ . : /"
            raise Error(f"in {named('labels')}, {rule}, unlike {name + '=' + value!r}")
        if labels.setdefault(name, value) != value:
            raise Error(f"in {named('labels')}, the label {name} has two values")
    if len(labels) > MOST_LABELS:
        raise Error(f"{named('labels')} has at most {MOST_LABELS} labels, and there are {len(labels)}")
    return labels


def is_word(text: str) -> bool:
    # Many scripts write vowels as marks, which `isalnum` refuses.
    is_plain = all(character in "-_.:/" or unicodedata.category(character)[0] in "LMN" for character in text)
    return is_plain and 1 <= len(text) <= WORD_CHARS


def parse_switch(given: Given, setting: str) -> bool:
    text = given.get(setting) or "false"
    word, on, off = text.strip().lower(), ("true", "1", "yes", "on"), ("false", "0", "no", "off")
    if word not in on + off:
        raise Error(f"{named(setting)} must be true, false, 1, 0, yes, no, on or off, and is {text!r}")
    return word in on


def folder(name: str) -> str:
    """A name is any text. One that is not plain gets a hash, so that it stays one folder of its own."""
    if NAME.fullmatch(name):
        return name
    return f"{re.sub('[^A-Za-z0-9]', '-', name[:40])}.{uuid.uuid5(uuid.NAMESPACE_OID, name).hex}"


def parse_slots(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text.strip()) or not 1 <= int(text) <= MOST_SLOTS:
        raise Error(f"{named('concurrency')} must be a whole number from 1 to {MOST_SLOTS}, and is {text!r}")
    return int(text)


def parse_grace(text: str) -> float:
    if re.search(r"[0-9\s]M(?![A-Za-z])", text):
        raise Error(f"in {named('grace')}, `M` could mean minutes or months: write `m` for minutes")
    plain = text.strip().lower()
    parts = re.findall(DURATION_PART, plain)
    if not re.fullmatch(f"0|(?:{DURATION_PART})+", plain) or any(unit not in DURATION_UNITS for _, unit in parts):
        raise Error(f"{named('grace')} must be a duration such as 30s, 10m or 1h 30m, and is {text!r}")
    return sum(float(number) * DURATION_UNITS[unit] for number, unit in parts)


def parse_log_limit(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,19})\s*([a-z]*)", text.strip().lower())
    if not match or match[2] not in SIZE_UNITS:
        raise Error(
            f"{named('log_limit')} must be a whole number of bytes, KiB, MiB or GiB, such as 16MiB, and is {text!r}"
        )
    return int(match[1]) * SIZE_UNITS[match[2]]
