"""Turning one kind of value into another, without a model."""

import json
import re
from decimal import Decimal
from math import isnan
from typing import Any, Literal

from plans.format.loose import loose, number
from plans.format.previews import preview
from plans.format.references import as_text
from plans.tools import Effect, ToolError, tool

_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)


@tool(effect=Effect.READ, reach=lambda args: ())
def cast(value: Any, to: Literal["int", "float", "bool", "list", "json", "str"]) -> Any:
    """Convert a value. `int` rounds toward zero, `bool` holds for true, 1 or yes, `list` and `json` parse text."""
    unfit = ToolError(f"{json.dumps(preview(value, 80), ensure_ascii=False)} can't be read as {to}.", permanent=True)
    match to:
        case "str":
            return "" if value is None else as_text(value)
        case "bool":
            return loose(value) in ("true", "1", "yes")
        case "int" | "float":
            if isnan(read := number(value)):
                raise unfit
            # By way of the text, so that a long id keeps its last digits.
            return read if to == "float" else int(Decimal(loose(value).removesuffix("%")))
    if isinstance(value, str):
        fenced = _FENCED.fullmatch(value.strip())
        try:
            value = json.loads(fenced[1] if fenced else value)
        except ValueError, RecursionError:
            raise unfit from None
    if to == "list" and not isinstance(value, list):
        raise unfit
    return value


@tool(effect=Effect.READ, reach=lambda args: ())
def join_text(items: list[Any], separator: str = "\n") -> str:
    """Join a list's items into one text."""
    return separator.join(map(as_text, items))
