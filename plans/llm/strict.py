"""OpenAI's strict schemas, which allow no optional property and no open object.

An optional property becomes nullable, and an open value may be written as JSON text inside `{"json_text": …}`.
"""

import json
from typing import Any

from plans.llm.text import read_json

_WRAPPER: dict[str, Any] = {
    "type": "object",
    "properties": {"json_text": {"type": "string", "description": "An object or a list, written as JSON."}},
    "required": ["json_text"],
    "additionalProperties": False,
}
_SCALARS: list[dict[str, Any]] = [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]
_OPEN, _ITEM = {"$ref": "#/$defs/open_value"}, {"$ref": "#/$defs/any_item"}
_ANYTHING: list[dict[str, Any]] = [*_SCALARS, _OPEN, {"type": "array", "items": _ITEM}]


def tighten(schema: dict[str, Any]) -> dict[str, Any]:
    """The nearest strict schema. Constraints that it loses are checked on the reply."""
    tight, definitions = _tight(schema), {name: _tight(each) for name, each in schema.get("$defs", {}).items()}
    text = json.dumps([tight, definitions])
    if _OPEN["$ref"] in text or _ITEM["$ref"] in text:
        definitions |= {"open_value": _WRAPPER, "any_item": {"anyOf": [*_SCALARS, _OPEN]}}
    return tight | ({"$defs": definitions} if definitions else {})


def _tight(schema: Any) -> dict[str, Any]:
    options = _options(schema)
    tight = options[0] if len(options) == 1 else {"anyOf": options}
    if isinstance(schema, dict) and "description" in schema and "$ref" not in tight:
        return tight | {"description": schema["description"]}
    return tight


def _options(schema: Any) -> list[dict[str, Any]]:
    if not isinstance(schema, dict):
        return _ANYTHING
    if str(schema.get("$ref")).startswith("#/$defs/"):
        return [{"$ref": schema["$ref"]}]
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return [option for branch in branches for option in _options(branch)]
    kind = schema.get("type") or ("object" if "properties" in schema else None)
    if isinstance(kind, list):
        return [option for each in kind for option in _options(schema | {"type": each})]
    if kind == "object":
        return [_object(schema) if "properties" in schema else _OPEN]
    if kind == "array":
        items = {"anyOf": schema["prefixItems"]} if "prefixItems" in schema else schema.get("items")
        return [{"type": "array", "items": _tight(items) if items else _ITEM}]
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if kind in ("string", None) and choices and all(isinstance(choice, str) for choice in choices):
        return [{"type": "string", "enum": choices}]
    return [{"type": kind}] if kind else _ANYTHING


def _object(schema: dict[str, Any]) -> dict[str, Any]:
    properties = {
        name: _tight(each if name in schema.get("required", ()) else _nullable(each))
        for name, each in schema["properties"].items()
    }
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _nullable(schema: Any) -> Any:
    return schema if {"type": "null"} in _options(schema) else {"anyOf": [schema, {"type": "null"}]}


def loosen(value: Any) -> Any:
    """Unwrap the open values of a reply."""
    if isinstance(value, list):
        return [loosen(each) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"json_text"} and isinstance(value["json_text"], str):
        return read_json(value["json_text"])
    return {name: loosen(each) for name, each in value.items()}


def without_nulls(value: Any) -> Any:
    """Read null properties as absent, which is how a strict reply leaves one out."""
    if isinstance(value, dict):
        return {name: without_nulls(each) for name, each in value.items() if each is not None}
    return [without_nulls(each) for each in value] if isinstance(value, list) else value
