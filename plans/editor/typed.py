"""Reading what a person typed into a form."""

import math
import re
from contextlib import suppress
from typing import Any

from django.http import QueryDict

from plans.editor.shapes import Schema, Shape
from plans.errors import Invalid
from plans.format.diff import ABSENT
from plans.format.loading import load_json
from plans.format.previews import storable
from plans.format.problems import FormatError, Problem
from plans.format.references import as_text

_NUMBER = re.compile(r"[+-]?(?:\d{1,300}\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)


def sent_state(data: QueryDict) -> dict[str, Any]:
    """The value that a submitted form was drawn from."""
    with suppress(FormatError):
        if isinstance(state := load_json(data.get("state", "")).data, dict):
            return state
    raise Invalid("The form came back incomplete. Open it again.")


def typed_text(value: Any) -> str:
    """A value as a text box gives it back: browsers change line endings and NUL."""
    return storable(as_text(value)).replace("\r\n", "\n").replace("\r", "\n")


def typed_number(text: str) -> int | float:
    if not _NUMBER.fullmatch(text := text.strip()) or not math.isfinite(float(text)):
        raise FormatError(Problem(f"“{text[:40]}” is not a number. Write it like 1200 or 0.5."))
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def converted(value: Any, shape: Shape, root: Schema) -> Any:
    """Carry what was typed over into another shape, where it has a meaning there."""
    if value is not ABSENT and value not in ("", None, [], {}):
        if shape.kind == "text":
            return as_text(value)
        if isinstance(value, str):
            with suppress(FormatError):
                if not isinstance(read := load_json(value).data, str) and shape.fit(read, root) >= 0:
                    return read
        if shape.kind == "list":
            return [value]
    return shape.blank(root)
