"""Variables as references to the steps that set them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from plans.format.loose import number
from plans.format.references import escape
from plans.importers.ltp.program import VARIABLE, Condition


@dataclass(frozen=True)
class Value:
    """Where a variable's value is. At most one of `paths` has one, so `??` never falls back to a stale value."""

    paths: tuple[str, ...]
    #: It is set wherever it is read.
    sure: bool = True
    #: Its JSON type, if that is known.
    type: str | None = None

    def reference(self, fields: str = "", otherwise: str | None = None) -> str:
        keys = re.sub(r"\.(0|[1-9][0-9]{0,8})\b", r"[\1]", fields)
        return "{{ " + " ?? ".join([*(path + keys for path in self.paths), *filter(None, [otherwise])]) + " }}"


UNSET = Value((), sure=False)


class Reader:
    """Reads variables for one statement. `add` makes a step before it (name, tool, arguments) and gives its id."""

    def __init__(self, values: Mapping[str, Value], add: Callable[[str, str, dict[str, Any]], str]) -> None:
        self.values, self.add = values, add
        self.made: dict[str, str] = {}

    def template(self, text: str, *, as_text: bool = False, unset: str = '""') -> str:
        """Text with references for its variables. A variable on its own keeps its type, unless `as_text`."""
        if not (alone := VARIABLE.fullmatch(text)):
            return _substitute(text, lambda found: self._reference(found, unset))
        if not as_text:
            return self._reference(alone, "null")
        known = alone[3] == "str" if alone[3] else not alone[2] and self.values[alone[1]].type == "string"
        return self._reference(alone, unset) + ("" if known else '{{ "" }}')

    def _reference(self, found: re.Match[str], unset: str) -> str:
        name, fields, cast = found.groups()
        value = self.values[name]
        if fields and not value.sure:
            # Read directly, a field of a skipped step would skip this one too, where it must fail.
            value = self._once(name, "value", {"value": value.reference(otherwise="null")})
        reference = value.reference(fields, None if value.sure else "null" if cast else unset)
        return (
            self._once(f"{name}{fields}:{cast}", "cast", {"value": reference, "to": cast}).reference()
            if cast
            else reference
        )

    def _once(self, name: str, tool: str, args: dict[str, Any]) -> Value:
        if name not in self.made:
            self.made[name] = self.add(name, tool, args)
        return Value((self.made[name],))


def _substitute(text: str, replace: Callable[[re.Match[str]], str], plain: Callable[[str], str] = str) -> str:
    pieces, done = [], 0
    for found in VARIABLE.finditer(text):
        pieces += [escape(plain(text[done : found.start()])), replace(found)]
        done = found.end()
    return "".join(pieces) + escape(plain(text[done:]))


def lenient_text(text: str, values: Mapping[str, Value], plain: Callable[[str], str] = str) -> str:
    """Text in which whatever is unset or missing reads as nothing. Casts are passed over."""
    return _substitute(text, lambda found: values[found[1]].reference(found[2], '""'), plain)


def expression(condition: Condition, values: Mapping[str, Value]) -> str:
    """A condition as a `when`, which has a result whatever is unset or missing."""

    def side(text: str) -> str:
        if alone := VARIABLE.fullmatch(text):
            return values[alone[1]].reference(alone[2], "null")
        return '"' + lenient_text(text, values, lambda piece: json.dumps(piece, ensure_ascii=False)[1:-1]) + '"'

    path, operator, operand = condition
    left, fixed = side(path), not VARIABLE.search(operand)
    if operator.endswith("EMPTY"):
        return f"{'not ' if operator == 'NOT_EMPTY' else ''}empty({left})"
    if operator[0] in "<>":
        right = repr(number(operand)).removesuffix(".0") if fixed else f"number({side(operand)})"
        return f"number({left}) {operator} {right}"
    right = side(operand.strip().casefold()) if fixed else f"loose({side(operand)})"
    return f"{right} in loose({left})" if operator == "contains" else f"loose({left}) {operator} {right}"
