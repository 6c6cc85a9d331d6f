"""YAML and JSON text as plain data that remembers its lines.

Both are built from a stream of tokens, so that nesting and aliases are refused before they cost anything.
"""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from plans.format import limits
from plans.format.problems import FormatError, Problem

#: Only what is plainly a number is one: `007`, `1:30`, `+44` and `0x1F` stay text, as do `no` and dates.
NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]{0,300})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\Z")
_WORDS = {"": None, "~": None} | {
    spell(word): value
    for word, value in (("true", True), ("false", False), ("null", None))
    for spell in (str.lower, str.title, str.upper)
}
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq"))}
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)|\xa0")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf"{_STRING}|[\[\]{{}}\n]|[^\s,:\[\]{{}}]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_QUOTE_IT = 'Put quotes around a value that starts with a reference: "{{ step }}".'
#: What web pages and word processors put in place of the spaces and quotes that give YAML its structure.
_NO_BREAK = r"(?:-|[\w-]++:)?\xa0"
PASTED = re.compile(rf"{_NO_BREAK}|“(?s:.*)”\Z")
_PASTED_LINE = re.compile(rf"^[ -]*+{_NO_BREAK}")
_RETYPE_IT = "This line has a no-break space or curly quotes where YAML needs plain ones. If they are text, quote it."
_MERGE = object()


@dataclass
class Document:
    data: Any
    #: By the `id` of each list and mapping, the line of each of its entries.
    entries: dict[int, dict[Any, int]]

    def line(self, path: Sequence[str | int]) -> int:
        """The line of the entry at a path, or of the nearest one above it."""
        node, line = self.data, min(self.entries.get(id(self.data), {}).values(), default=1)
        for key in path:
            if key not in (lines := self.entries.get(id(node), {})):
                break
            node, line = node[key], lines[key]
        return line


def decode(source: str | bytes) -> str:
    """A file's text, without a byte order mark and with plain line ends."""
    raw = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    if len(raw) > limits.PLAN_BYTES:
        raise FormatError(Problem(f"A plan file is at most {limits.PLAN_BYTES // 10**6} MB."))
    try:
        text = raw.decode("utf-8-sig" if isinstance(source, str) else json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise FormatError(Problem("This is not UTF-8 text. Save the file as UTF-8.", line=line)) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass
class _Open:
    """A list or mapping that is being read."""

    value: Any
    line: int
    anchor: str | None
    size_before: int
    key: Any = None
    key_line: int = 0
    depth: int = 1


class _Builder:
    def __init__(self) -> None:
        self.top: list[Any] = []
        self.stack = [_Open(self.top, 1, None, 0)]
        self.entries: dict[int, dict[Any, int]] = {id(self.top): {}}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.merged: list[Any] = []  # Kept alive, so that no other value takes their `id`.
        self.size = 0

    @property
    def wants_key(self) -> bool:
        return isinstance(self.stack[-1].value, dict) and self.stack[-1].key is None

    def open(self, value: Any, line: int, anchor: str | None = None) -> None:
        if self.wants_key:
            raise FormatError(Problem(_QUOTE_IT if value == {} else "A key is text, not a list.", line=line))
        self._grow(1, 1, line)
        self.entries[id(value)] = {}
        self.stack.append(_Open(value, line, anchor, self.size))

    def close(self) -> None:
        done = self.stack.pop()
        if done.anchor:
            self.anchors[done.anchor] = done.value, self.size - done.size_before + 1, done.depth
        self._put(done.value, done.line, done.depth)

    def scalar(self, value: Any, length: int, line: int, anchor: str | None = None) -> None:
        if anchor:
            self.anchors[anchor] = value, length + 1, 0
        self.size += length
        self._put(value, line, 0)

    def alias(self, anchor: str, line: int) -> None:
        if anchor not in self.anchors:
            raise FormatError(Problem(f"*{anchor} names no anchor above it. If it is text, quote it.", line=line))
        value, size, depth = self.anchors[anchor]
        if self.wants_key and not isinstance(value, str):
            raise FormatError(Problem("A key is text.", line=line))
        self._grow(size, depth, line)
        self._put(value, line, depth)

    def document(self) -> Document:
        filled = [place for place, value in enumerate(self.top) if value is not None]
        if len(filled) > 1:
            line = self.entries[id(self.top)][filled[1]]
            raise FormatError(Problem("A file holds one plan, and a second document starts here.", line=line))
        return Document(self.top[filled[0]] if filled else None, self.entries)

    def _grow(self, size: int, depth: int, line: int) -> None:
        self.size += size
        if self.size > limits.PLAN_BYTES:
            message = f"With its aliases written out this plan passes {limits.PLAN_BYTES // 10**6} MB."
            raise FormatError(Problem(message, line=line))
        if len(self.stack) - 1 + depth > limits.DATA_DEPTH:
            raise FormatError(Problem(f"Lists and mappings nest at most {limits.DATA_DEPTH} deep.", line=line))

    def _put(self, value: Any, line: int, depth: int) -> None:
        into = self.stack[-1]
        lines, into.depth = self.entries[id(into.value)], max(into.depth, depth + 1)
        if isinstance(into.value, list):
            if len(lines) == limits.STEPS and len(self.stack) == 3 and self.stack[1].key == "steps":
                raise FormatError(Problem(f"A plan holds at most {limits.STEPS:,} steps.", field="steps", line=line))
            lines[len(into.value)] = line
            into.value.append(value)
        elif into.key is None:
            if value in lines:
                raise FormatError(Problem(f"The key {value} is given twice, first on line {lines[value]}.", line=line))
            into.key, into.key_line = value, line
        elif into.key is _MERGE:
            self.merged.append(value)
            for other in value if isinstance(value, list) else [value]:
                if not isinstance(other, dict):
                    raise FormatError(Problem("<< merges mappings only.", line=line))
                into.value.update({key: each for key, each in other.items() if key not in into.value})
            into.key = None
        else:
            into.value[into.key], lines[into.key], into.key = value, into.key_line, None


def scalar(text: str) -> Any:
    """Unquoted text as the number, boolean or null that it plainly is, or else as it stands."""
    if text in _WORDS:
        return _WORDS[text]
    if not NUMBER.match(text):
        return text
    number = int(text) if text.lstrip("-").isdigit() else float(text)
    return number if math.isfinite(number) else text


def load_yaml(text: str) -> Document:
    built = _Builder()
    try:
        for event in yaml.parse(text, Loader=yaml.CSafeLoader):
            _take(event, built)
    except yaml.MarkedYAMLError as error:
        raise FormatError(_yaml_problem(error, text)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise FormatError(Problem("YAML can't hold the control character on this line.", line=line)) from None
    return built.document()


def _take(event: Any, built: _Builder) -> None:
    line = event.start_mark.line + 1
    if (tag := getattr(event, "tag", None)) not in _TAGS:
        raise FormatError(Problem(f"A plan takes no tags such as {tag}. If it is text, quote it.", line=line))
    if isinstance(event, yaml.ScalarEvent):
        value: Any = event.value
        if not event.style and PASTED.match(value):
            raise FormatError(Problem(_RETYPE_IT, line=line))
        if built.wants_key:
            value = _MERGE if value == "<<" and not event.style and not event.anchor else value
        elif not (tag.endswith(("str", "!")) if tag else event.style):
            value = scalar(value)
        built.scalar(value, len(event.value), line, event.anchor)
    elif isinstance(event, yaml.CollectionStartEvent):
        built.open({} if isinstance(event, yaml.MappingStartEvent) else [], line, event.anchor)
    elif isinstance(event, yaml.CollectionEndEvent):
        built.close()
    elif isinstance(event, yaml.AliasEvent):
        built.alias(str(event.anchor), line)


def _yaml_problem(error: Any, text: str) -> Problem:
    mark, lines = error.problem_mark, text.split("\n")
    line = min(mark.line, len(lines) - 1)
    for number in range(max(line - 1, 0), line + 1):  # The parser may notice only on the next line.
        if _PASTED_LINE.match(lines[number]):
            return Problem(_RETYPE_IT, line=number + 1)
    message = f"This is not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != mark.line:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    if "\t" in lines[line][: mark.column + 1]:
        hint = " Indent with spaces, not tabs."
    elif lines[line][mark.column :].startswith("{{"):
        hint = " Put quotes around a value that holds a reference."
    else:
        hint = " Put quotes around a value that holds a colon." if "mapping values" in error.problem else ""
    return Problem(f"{message}.{hint}", line=line + 1, column=mark.column + 1)


def load_json(text: str) -> Document:
    """JSON, with the comments, trailing commas and no-break spaces that people leave in it."""
    if _json_problem(text):
        for extra in (_COMMENT, _LAST_COMMA):
            text = extra.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
        if problem := _json_problem(text):
            raise FormatError(problem)
    built, line = _Builder(), 1
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in "[{":
            built.open([] if token == "[" else {}, line)
        elif token in "]}":
            built.close()
        else:
            built.scalar(_json_scalar(token, line), len(token), line)
    return built.document()


def _json_problem(text: str) -> Problem | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        message = f"This is not valid JSON: {error.msg.removesuffix(' at')}."
        return Problem(message, line=error.lineno, column=error.colno)
    except RecursionError:
        pass  # The builder refuses it, with the line, before it comes to anything unchecked.
    return None


def _json_scalar(token: str, line: int) -> Any:
    if not token.startswith('"'):
        if isinstance(value := scalar(token), str):
            raise FormatError(Problem(f"{token[:20]} is not a number that a plan can hold.", line=line))
        return value
    if "\\" not in token:
        return token[1:-1]
    if _SURROGATE.search(value := json.loads(token)):
        raise FormatError(Problem("This text holds half of a surrogate pair, which is no character.", line=line))
    return value
