"""Values that other languages write as text, read as what a tool's parameter takes."""

from typing import Any

from plans.format.loading import load_yaml, scalar
from plans.format.problems import FormatError
from plans.format.references import escape, map_texts


def escaped(value: Any) -> Any:
    """A value spelt so that a plan finds no references in it."""
    return map_texts(value, escape)


def types_of(schema: Any) -> set[str]:
    """The JSON types that a parameter declares, null aside; none if it takes anything."""
    if not isinstance(schema, dict):
        return set()
    options = [option.get("type") if isinstance(option, dict) else None for option in schema.get("anyOf", [schema])]
    if not all(options):
        return set()
    return {str(name) for each in options for name in (each if isinstance(each, list) else [each])} - {"null"}


def takes_text(schema: Any) -> bool:
    return types_of(schema) == {"string"}


def literal(text: str, schema: Any, *, quoted: bool) -> Any:
    """Quoted text stays text wherever the parameter allows it. One value where a list is wanted is a list of one."""
    types = types_of(schema)
    if takes_text(schema) or not text or (quoted and not types):
        return text
    value = scalar(text)
    if text[0] + text[-1] in ("[]", "{}"):
        try:
            value = load_yaml(text).data
        except FormatError:
            value = text
    if types == {"array"} and not isinstance(value, list):
        return [literal(text, schema.get("items"), quoted=quoted)]
    fits = isinstance(value, list | dict) and ("array" if isinstance(value, list) else "object") in types
    return text if quoted and "string" in types and not fits else value
