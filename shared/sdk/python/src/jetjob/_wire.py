"""The messages between admins and executors, and their limits.

msgspec evaluates these annotations, and Python 3.9 cannot evaluate `X | None`.
"""

import enum
import re
from datetime import datetime
from typing import Annotated, Literal, Optional
from uuid import UUID

import msgspec
from msgspec import Meta, Raw, Struct

FORMAT = 1
KIB = 1024
MIB = 1024 * KIB
LIST_ITEMS = 1000
LIST_BYTES = 96 * KIB
RESULT_BYTES = 16 * KIB
OUTPUT_BYTES = 64 * KIB

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# What decoding raises for a payload that is not what it should be.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

encode = msgspec.json.encode
decode = msgspec.json.decode

Source = Literal["stdout", "stderr", "executor"]


class Cluster(Struct):
    format: int
    id: UUID


class Offer(Struct):
    attempt: str
    handler: str
    rank: int = 0


class Trigger(Struct):
    start: str
    callback: str
    offers: list[Offer]


class Cancel(Struct):
    attempt: str
    timed_out: bool = False


class Directive(Struct):
    trigger: Optional[Trigger] = None
    cancel: Optional[list[Cancel]] = None
    drain: Optional[bool] = None


class StartRequest(Struct):
    executor: str
    name: str
    nonce: int
    free: int
    start: list[str]
    hand_back: list[str]


class Parent(Struct, frozen=True, kw_only=True):
    """The run whose success started this one."""

    job: str
    run_id: UUID
    scheduled_at: Optional[datetime] = None
    result: str
    """Its result message; with several shards, theirs, one to a line."""
    depth: int
    """How many ancestors this run has."""


class Script(Struct, frozen=True, kw_only=True):
    """What a script job asks to have run."""

    language: str
    source: str


class GrantedStep(Struct):
    name: str
    # A position in the reply's `inputs`.
    inputs: int
    item: Optional[str] = None
    item_index: Optional[int] = None


class Grant(Struct, kw_only=True):
    attempt: str
    number: int
    run_id: UUID
    # It becomes part of a subject.
    job: Annotated[str, Meta(pattern=rf"\A{NAME.pattern}/{NAME.pattern}\Z")]
    handler: str
    script: Optional[Script] = None
    params: str = ""
    scheduled_at: Optional[datetime] = None
    scheduled_local: Optional[datetime] = None
    tz: Optional[str] = None
    shard_index: int
    shard_total: int
    idempotency_key: str
    fencing_token: int
    timeout_ms: Optional[float] = None
    lease_ms: Optional[float] = None
    parent: Optional[Parent] = None
    step: Optional[GrantedStep] = None
    task: Optional[str] = None
    checkpoint: Optional[str] = None
    traceparent: Optional[str] = None


class StartReply(Struct):
    granted: list[Grant] = []
    refused: list[str] = []
    inputs: list[str] = []


class Report(Struct, omit_defaults=True):
    attempt: str
    nonce: int
    outcome: str
    message: str = ""
    after_ms: Optional[int] = None
    shard_ignored: bool = False
    output: Optional[str] = None
    output_bytes: Optional[int] = None


class Callback(Struct):
    executor: str
    results: list[Raw]


class Progress(Struct):
    percent: int
    message: str


class Heartbeat(Struct, omit_defaults=True):
    format: int
    name: str
    state: Literal["online", "draining", "stopped"]
    handlers: list[str]
    steps: bool
    slots: int
    free: int
    nonce: int
    holding: list[str]
    progress: list[Raw]
    replaces: list[str]
    sdk: str
    grace_ms: Optional[int] = None
    labels: Optional[dict[str, str]] = None
    reserved: bool = False
    jobs: Optional[Raw] = None


class LogLine(Struct, omit_defaults=True):
    at: datetime
    text: str
    source: Source = "stdout"


class LogChunk(Struct, omit_defaults=True):
    run_id: UUID
    shard: int
    attempt: int
    offset: int
    lines: list[Raw]
    step: Optional[str] = None
    item: Optional[int] = None


class ApiError(Struct):
    description: str = ""


class Ack(Struct):
    seq: int = 0
    error: Optional[ApiError] = None


class TaskStatus(str, enum.Enum):
    PENDING = "pending"
    """It is stored, and has not fired."""
    FIRED = "fired"
    """It has its run. As the answer to a change, this means that the change came too late."""
    CANCELLED = "cancelled"
    """It will never start, unless it is scheduled again."""
    UNKNOWN = "unknown"
    """There is no such task, or it ended over a day ago."""

    def __str__(self) -> str:
        return self.value

    @classmethod
    def _missing_(cls, value: object) -> "TaskStatus":
        # A newer admin may know more.
        return cls.UNKNOWN


class Task(Struct, frozen=True):
    """One future run of a job, as it is after a call."""

    key: str
    status: TaskStatus
    at: Optional[datetime] = None
    params: Optional[str] = None
    pool_key: Optional[str] = None
    run_id: Optional[UUID] = None
    """Once it has fired."""


class Request(Struct):
    executor: str
    number: int
    ask: dict[str, object]


class Refusal(Struct):
    code: str
    message: str


class Response(Struct):
    tasks: list[Task] = []
    next_cursor: Optional[str] = None
    warnings: list[str] = []
    error: Optional[Refusal] = None


def is_own_subject(subject: str, kind: str, app: str) -> bool:
    """Whether `subject` is `jetjob.KIND.APP.` and one more name."""
    prefix, _, partition = subject.rpartition(".")
    return prefix == f"jetjob.{kind}.{app}" and NAME.fullmatch(partition) is not None


def utf8(text: str) -> bytes:
    """Spells out lone surrogates, which Python's strings may have and JSON's may not."""
    return text.encode(errors="backslashreplace")


def head(data: bytes, limit: int) -> bytes:
    """At most `limit` bytes of UTF-8, ending between characters."""
    return data if len(data) <= limit else data[:limit].decode(errors="ignore").encode()


def cut(text: str, limit: int) -> str:
    """At most `limit` bytes of `text`, ending in a mark if that is not all."""
    data = utf8(text)
    if len(data) > limit:
        mark = f"… [cut from {len(data)} bytes]".encode()
        data = head(data, limit - len(mark)) + mark
    return data.decode()
