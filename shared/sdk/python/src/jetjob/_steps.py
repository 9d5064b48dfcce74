"""The inputs, item and output of a workflow's step, between JSON and a handler's types."""

from __future__ import annotations

import json
from typing import Any

import msgspec
from msgspec import Raw

from ._errors import Failure
from ._wire import UNREADABLE, decode


def read(what: str, text: str | Raw, type: Any) -> Any:
    try:
        return decode(text, type=type)
    except UNREADABLE as error:
        raise Failure(f"cannot read {what}: {error}") from None


def read_input(inputs: str, name: str, type: Any) -> Any:
    by_name: dict[str, Raw] = read("the inputs", inputs, dict[str, Raw])
    if name not in by_name:
        raise Failure(f'"{name}" is not an input of this step, which has {", ".join(by_name) or "none"}')
    return read(f'the input "{name}"', by_name[name], type)


def to_json(value: object) -> bytes:
    try:
        # msgspec's own encoder would write NaN as null.
        plain = msgspec.to_builtins(value, str_keys=True)
        return json.dumps(plain, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise Failure(f"the output cannot be made JSON: {error}") from None
