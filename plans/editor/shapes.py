"""The forms that a value can take under a JSON Schema."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from plans.format.diff import ABSENT, same

type Schema = dict[str, Any]
_KINDS = {
    "string": "text",
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
    "array": "list",
    "object": "object",
    "null": "null",
}
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", list: "array", dict: "object"}
_LABELS = {"boolean": "yes or no", "null": "nothing", "set": "list", "object": "named values"}
#: A schema can refer to itself without ever getting anywhere.
_MOST_HOPS = 8


@dataclass
class Shape:
    """`kind` names the control: text, number, boolean, choice, set, list, object, null or reference."""

    kind: str
    schema: Schema

    @property
    def label(self) -> str:
        title = self.schema.get("title") if self.kind == "object" else None
        return str(title or _LABELS.get(self.kind, self.kind))

    @property
    def properties(self) -> Schema:
        return self.schema.get("properties") or {}

    @property
    def required(self) -> list[str]:
        required = self.schema.get("required")
        return required if isinstance(required, list) else []

    @property
    def options(self) -> list[Any]:
        return [True, False] if self.kind == "boolean" else self.schema.get("enum", [])

    def fit(self, value: Any, root: Schema) -> float:
        """How well a value suits this shape; below zero if its control can't show the value."""
        if self.kind == "choice":
            return 1 if any(same(value, each) for each in self.options) else -1
        if self.kind == "set":
            return 0
        if isinstance(value, str):
            # A number's box takes any text, so that it can hold a reference, or a mistake to be put right.
            return {"text": 0.5, "reference": 0.2, "number": 0.1}.get(self.kind, -1)
        if self.kind != of_value(value).kind:
            return -1
        if self.kind != "object":
            return 0
        known = [name for name in value if name in self.properties]
        fixed = ((name, flattened(self.properties[name], root).get("enum", ())) for name in known)
        tags = sum(len(options) == 1 and options[0] == value[name] for name, options in fixed)
        return 1000 * tags + len(known) + all(name in value for name in self.required)

    def blank(self, root: Schema, hops: int = 0) -> Any:
        """A first value of this shape."""
        if self.kind == "object":
            required = self.required if hops < _MOST_HOPS // 2 else []
            return {name: shapes(self.properties.get(name), root)[0].blank(root, hops + 1) for name in required}
        if self.kind == "choice":
            return self.options[0]
        return {"number": 0, "boolean": False, "list": [], "set": [], "null": None}.get(self.kind, "")


def of_value(value: Any) -> Shape:
    return Shape(_KINDS[_TYPES.get(type(value), "null")], {})


def flattened(schema: Any, root: Schema, hops: int = 0) -> Schema:
    """A schema with its `$ref` followed and its `allOf` folded in. What can't be followed allows anything."""
    if not isinstance(schema, dict) or hops > _MOST_HOPS:
        return {}
    parts = [_pointed_at(schema["$ref"], root)] if "$ref" in schema else []
    own = {name: value for name, value in schema.items() if name not in ("$ref", "allOf")}
    if "const" in own:
        own["enum"] = [own["const"]]
    return _joined(*(flattened(part, root, hops + 1) for part in parts + _listed(schema.get("allOf"))), own)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _joined(*parts: Schema) -> Schema:
    joined: Schema = {}
    for part in parts:
        properties = part["properties"] if isinstance(part.get("properties"), dict) else {}
        joined |= part | {
            "properties": joined.get("properties", {}) | properties,
            "required": joined.get("required", []) + _listed(part.get("required")),
        }
    return joined


def _pointed_at(pointer: Any, root: Any) -> Any:
    if not str(pointer).startswith("#"):
        return None
    for key in (unquote(part).replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:]):
        inside = dict(enumerate(root)) if isinstance(root, list) else root if isinstance(root, dict) else {}
        root = inside.get(int(key) if isinstance(root, list) and key.isdecimal() else key)
    return root


def shapes(schema: Any, root: Schema) -> list[Shape]:
    """Every shape that a schema allows, at least one."""
    return list(_shapes(schema, root, set())) or list(_shapes({}, root, set()))


def _shapes(schema: Any, root: Schema, visited: set[int]) -> Iterator[Shape]:
    schema = flattened(schema, root)
    if branches := _listed(schema.pop("anyOf", None)) + _listed(schema.pop("oneOf", None)):
        for branch in branches:
            if id(branch) not in visited:
                visited.add(id(branch))
                yield from _shapes(_joined(schema, flattened(branch, root)), root, visited)
    elif schema.get("x-control") == "set":
        yield Shape("set", schema)
    elif _listed(schema.get("enum")):
        yield Shape("choice", schema)
    else:
        implied = "object" if schema.get("properties") else "array" if "items" in schema else None
        named = schema.get("type") or implied or [name for name in _KINDS if name != "integer"]
        kinds = (_KINDS.get(str(name)) for name in (named if isinstance(named, list) else [named]))
        yield from (Shape(kind, schema) for kind in dict.fromkeys(kinds) if kind)


def best(candidates: list[Shape], value: Any, root: Schema) -> Shape | None:
    """The shape to show a value in."""
    if value is ABSENT:
        return candidates[0]
    found = max(candidates, key=lambda shape: shape.fit(value, root))
    return found if found.fit(value, root) >= 0 else None
