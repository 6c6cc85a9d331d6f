"""`{{ references }}`: finding them in a plan and giving them values.

Only the plan's own text is ever parsed. A value is put in place and never looked at again, so text
in a tool's output that looks like a reference stays text.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self
from urllib.parse import quote

_STRING = r"""(?:"(?:[^"\\]|\\.)*"|'[^']*')"""
_LITERAL = re.compile(rf"(?:{_STRING}|-?\d+(?:\.\d+)?|true|false|null|\[\]|\{{\}})(?=\s*(?:\?\?|\}}\}}))")
_ROOT = re.compile(r"[A-Za-z0-9_]+")
_KEY = re.compile(rf"\.([\w-]+)|\[(-?\d{{1,9}})\]|\[({_STRING})\]")
_OPEN = re.compile(r"\{\{(?!\{)\s*")
_BRACES = re.compile(rf"""\{{\{{(?:{_STRING}|\{{\}}|[^"'{{}}])*\}}\}}""")
_NEXT = re.compile(r"\s*(?:(\?\?)\s*|\}\})")


class BadReference(Exception):
    """Text between braces that is not a reference."""


class MissingKey(Exception):
    """A path that leads nowhere in a value: the step fails."""


class NoValue(Exception):
    """A reference to a step that has no value: the step is skipped."""


@dataclass(frozen=True)
class Path:
    root: str
    keys: tuple[str | int, ...] = ()

    def __str__(self) -> str:
        return self.root + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.keys)

    def follow(self, values: Mapping[str, Any]) -> Any:
        if self.root not in values:
            raise NoValue(self.root)
        value = values[self.root]
        for depth, key in enumerate(self.keys):
            if isinstance(value, dict) and str(key) in value:
                value = value[str(key)]
            elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
                value = value[key]
            else:
                raise MissingKey(f"{self} is missing: {Path(self.root, self.keys[:depth])} {_describe(value)}.")
        return value


@dataclass(frozen=True)
class Constant:
    value: Any

    def follow(self, values: Mapping[str, Any]) -> Any:
        return self.value


@dataclass(frozen=True)
class Reference:
    """Alternatives joined by `??`."""

    options: tuple[Path | Constant, ...]

    def follow(self, values: Mapping[str, Any]) -> Any:
        for option in self.options[:-1]:
            try:
                if (value := option.follow(values)) is not None:
                    return value
            except NoValue, MissingKey:
                continue
        return self.options[-1].follow(values)


class Bound(str):
    """Code or SQL whose references stay apart from its text: `values[i]` stands after `parts[i]`.

    The string itself is only for people to read. Whatever runs it must use `parts` and `values`.
    """

    parts: Sequence[str]
    values: Sequence[Any]

    def __new__(cls, parts: str | Sequence[str], values: Sequence[Any] = (), *, shown: bool = True) -> Self:
        parts = [parts] if isinstance(parts, str) else parts
        texts = (part + (repr(value) if shown else "…") for part, value in zip(parts, values, strict=False))
        self = super().__new__(cls, "".join(texts) + parts[-1])
        self.parts, self.values = parts, values
        return self


def split(text: str) -> tuple[str | Reference, ...]:
    """Cut text into plain pieces and references."""
    return _split(text) if "{{" in text else (text,)


@lru_cache(maxsize=20_000)
def _split(text: str) -> tuple[str | Reference, ...]:
    pieces: list[str | Reference] = []
    done = 0
    while opening := _OPEN.search(text, done):
        pieces.append(text[done : opening.start()])
        options, done, more = [], opening.end(), True
        while more:
            option, done = _option(text, done)
            if option is None or not (after := _NEXT.match(text, done)):
                shown = text[opening.start() : opening.start() + 60].partition("}}")
                raise BadReference(
                    f"{shown[0]}{shown[1]} is not a reference. Write {{{{ step.key[0] }}}} or {{{{ a ?? b }}}} and "
                    'keep arithmetic outside the braces; {{ "{{" }} gives two plain braces.'
                )
            options.append(option)
            done, more = after.end(), bool(after[1])
        pieces.append(Reference(tuple(options)))
    return tuple(piece for piece in (*pieces, text[done:]) if piece != "")


def _option(text: str, at: int) -> tuple[Path | Constant | None, int]:
    try:
        if literal := _LITERAL.match(text, at):
            return Constant(_literal(literal[0])), literal.end()
        if not (root := _ROOT.match(text, at)):
            return None, at
        keys, at = [], root.end()
        while key := _KEY.match(text, at):
            keys.append(key[1] or _literal(key[2] or key[3]))
            at = key.end()
    except ValueError:
        return None, at
    return Path(root[0], tuple(keys)), at


def _literal(text: str) -> Any:
    return text[1:-1] if text.startswith("'") else json.loads(text)


def _describe(value: Any) -> str:
    if isinstance(value, dict):
        return f"has the keys {', '.join(list(value)[:12])[:300]}" if value else "is empty"
    if isinstance(value, list):
        return f"is a list of {len(value)}"
    return "is null" if value is None else "is text" if isinstance(value, str) else "is a single value"


def escape(text: str) -> str:
    """Spell text so that a plan reads it as it stands."""
    return _OPEN.sub(lambda match: '{{ "{{" }}' + match[0][2:], text)


def references(template: Any) -> Iterator[Reference]:
    """Every reference in a string, or anywhere inside a list or mapping."""
    if isinstance(template, str):
        yield from (piece for piece in split(template) if isinstance(piece, Reference))
    elif isinstance(template, dict | list):
        for each in template.values() if isinstance(template, dict) else template:
            yield from references(each)


def paths(template: Any) -> Iterator[Path]:
    return (option for each in references(template) for option in each.options if isinstance(option, Path))


def whole(template: Any) -> Reference | None:
    """The reference, if the template is one reference and nothing else."""
    if isinstance(template, str) and len(pieces := split(template)) == 1 and isinstance(pieces[0], Reference):
        return pieces[0]
    return None


def renamed(template: Any, old: str, new: str) -> Any:
    """The template with each reference that starts with `old` (a step's id, or `inputs.name`) starting with `new`."""
    start = re.compile(rf"{_STRING}|((?:\{{\{{|\?\?)\s*){re.escape(old)}(?![\w-])")

    def within(braces: re.Match[str]) -> str:
        return start.sub(lambda found: found[1] + new if found[1] else found[0], braces[0])

    return map_texts(template, lambda text: _BRACES.sub(within, text) if old in text else text)


def map_texts(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_texts(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [map_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def resolve(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill in a template. `values` maps each root (a step's id, `inputs`, `item`…) that has a value to it."""
    if isinstance(template, dict):
        return {key: resolve(each, values) for key, each in template.items()}
    if isinstance(template, list):
        return [resolve(each, values) for each in template]
    if not isinstance(template, str):
        return template
    if reference := whole(template):
        return reference.follow(values)
    return "".join(piece if isinstance(piece, str) else as_text(piece.follow(values)) for piece in split(template))


def resolve_url(template: str, values: Mapping[str, Any]) -> Any:
    if reference := whole(template):
        return reference.follow(values)
    return "".join(piece if isinstance(piece, str) else _encode(piece.follow(values)) for piece in split(template))


def _encode(value: Any) -> str:
    text = as_text(value)
    # Left as they are, "." and ".." would climb the URL's path.
    return text.replace(".", "%2E") if text in (".", "..") else quote(text, safe="")


def bind(template: str, values: Mapping[str, Any] | None = None, *, shown: bool = True) -> Bound:
    """Bind the references in code as values. Without `values` each is None, which is enough to check syntax."""
    parts, bound = [""], []
    for piece in split(template):
        if isinstance(piece, str):
            parts[-1] += piece
        elif piece.options == (Constant("{{"),):
            parts[-1] += "{{"
        else:
            bound.append(None if values is None else piece.follow(values))
            parts.append("")
    return Bound(parts, bound, shown=shown)
