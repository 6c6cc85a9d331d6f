"""Step outputs as JSON text; the large ones live in files."""

import json
from typing import Any
from uuid import UUID, uuid4

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from pydantic_core import to_jsonable_python

from execution.rules.setting import Unstorable
from plans.format import limits
from plans.format.nesting import shallow

INLINE_CHARACTERS = 128_000
_IN_FILE = "@"  # No JSON text starts with it.
_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=to_jsonable_python)


def _round_trip(value: Any) -> tuple[Any, str]:
    try:
        text = _encoder.encode(value)
        if (size := len(text.encode())) <= limits.OUTPUT_BYTES:
            return shallow(json.loads(text)), text
    except (TypeError, ValueError, RecursionError) as error:
        raise Unstorable(f"can't be stored as JSON: {error}") from None
    raise Unstorable(f"is {size / 1e6:.1f} MB, over the limit of {limits.OUTPUT_BYTES // 10**6} MB")


def plain(value: Any) -> Any:
    """The value as it would read back."""
    return _round_trip(value)[0]


def encode(value: Any, run_id: UUID) -> tuple[Any, str]:
    """Give the value as it will read back after a restart, and the text for its column."""
    value, text = _round_trip(value)
    if len(text) <= INLINE_CHARACTERS:
        return value, text
    try:
        name = default_storage.save(f"outputs/{run_id}/{uuid4().hex}.json", ContentFile(text.encode()))
    except OSError as error:
        raise Unstorable(f"could not be saved: {error}") from None
    return value, _IN_FILE + name


def decode(column: str) -> Any:
    if column.startswith(_IN_FILE):
        with default_storage.open(column.removeprefix(_IN_FILE)) as file:
            return json.load(file)
    return json.loads(column) if column else None


def copy(column: str, run_id: UUID) -> str:
    """The same output for another run, so that pruning the first takes nothing from it."""
    return encode(decode(column), run_id)[1] if column.startswith(_IN_FILE) else column
