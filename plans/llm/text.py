"""Sizing what goes to a model, and reading what comes back."""

import json
import math
import re
import string
from collections.abc import Mapping, Sequence
from typing import Any

from plans.format.nesting import shallow
from plans.format.references import as_text
from plans.llm.errors import Unreadable

type Message = dict[str, str]
#: A chat template adds a few tokens around each message.
_FRAME = 8
_CUT = " [… {:,} more characters were left out]"
_LETTERS = (string.ascii_letters + " ").encode()
_HIGH = bytes(range(128, 256))
_THOUGHT_END = re.compile(r"</(?:think|thinking)>")
_FENCE = re.compile(r"```[\w-]*[ \t]*\r?\n(.*?)```", re.DOTALL)


def likely_tokens(text: str) -> int:
    """A count without a tokeniser: words pack about four letters a token, digits and signs hardly pack at all."""
    data = text.encode(errors="replace")
    rest = data.translate(None, _LETTERS)
    signs = len(rest.translate(None, _HIGH))
    return math.ceil((len(data) - len(rest)) / 4 + (len(rest) - signs) / 2.5 + signs * 0.8)


def prompt_tokens(messages: Sequence[Message]) -> int:
    return sum(likely_tokens(message["content"]) + _FRAME for message in messages)


def most_tokens(messages: Sequence[Message]) -> int:
    """A bound that holds for every tokeniser, since no token is shorter than a byte."""
    return sum(len(message["content"].encode(errors="replace")) + _FRAME for message in messages)


def shorten(text: str, tokens: int) -> str:
    """Cut text to about this many tokens, and say so in it."""
    if (size := likely_tokens(text)) <= tokens:
        return text
    room = max(0, tokens - likely_tokens(_CUT.format(len(text))))
    kept = len(text) * room // size
    while kept and likely_tokens(text[:kept]) > room:
        kept = kept * 9 // 10
    return text[:kept] + _CUT.format(len(text) - kept)


def fenced(value: Any, name: str = "") -> str:
    """Mark a value as data. Nothing inside it can close the fence."""
    text = re.sub(r"<(?=\s*+/?\s*+data\b)", "&lt;", as_text(value), flags=re.IGNORECASE)
    return f"<data{f' name={json.dumps(name)}' if name else ''}>\n{text}\n</data>"


def fenced_within(values: Mapping[str, Any], tokens: int) -> str:
    """Fence each value. Small ones stay whole, and the large ones share what is left of the room."""
    texts = {name: as_text(value) for name, value in values.items()}
    shown, omitted = {}, 0
    for place, name in enumerate(sorted(texts, key=lambda name: len(texts[name]))):
        frame = likely_tokens(fenced("", name)) + 1
        block = fenced(shorten(texts[name], max(40, tokens // (len(texts) - place) - frame)), name)
        if (size := likely_tokens(block) + 1) <= tokens:
            shown[name], tokens = block, tokens - size
        else:
            omitted += 1
    blocks = [shown[name] for name in texts if name in shown]
    return "\n".join([*blocks, *([f"[{omitted:,} more were left out]"] if omitted else [])])


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def without_thoughts(text: str) -> str:
    """Drop a reasoning model's preamble, whose opening tag some chat templates keep for themselves."""
    text = text.strip()
    if not text.startswith(("{", "[", "`")) and (end := _THOUGHT_END.search(text)):
        return text[end.end() :].strip()
    return "" if text.startswith(("<think>", "<thinking>")) else text


def unfenced(text: str) -> str:
    """The inside of the last code block, if there is one."""
    blocks = _FENCE.findall(text)
    return blocks[-1].strip() if blocks else text


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a JSON number")
    return number


_decoder = json.JSONDecoder(strict=False, parse_constant=_finite, parse_float=_finite)


def read_json(text: str) -> Any:
    """The JSON in a reply: all of it, a code block, or the largest object among prose."""
    fault = None
    for candidate in (text, unfenced(text)):
        try:
            return shallow(_decoder.decode(candidate))
        except (ValueError, RecursionError) as error:
            fault = error
    found, at = [], 0
    for _ in range(50):
        if (start := text.find("{", at)) < 0:
            break
        try:
            value, at = _decoder.raw_decode(text, start)
            found.append((at - start, shallow(value)))
        except (ValueError, RecursionError) as error:
            if re.match(r'\{\s*"', text[start : start + 40]):
                # A broken object: a part of it must not pass for the whole.
                raise Unreadable(f"The model's reply is not valid JSON: {error}.") from None
            at = start + 1
    if not found:
        raise Unreadable(f"The model replied with text instead of JSON: “{text[:200]}”") from fault
    return max(found, key=lambda each: each[0])[1]
