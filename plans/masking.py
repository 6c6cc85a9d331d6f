"""Finding a secret's value in data, however a server, a library or a program has spelt it."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

#: Text this long doesn't turn up by chance.
DISTINCTIVE = 12
_SPACE = r"(?:\s|\+|%(?:25)*(?:2[0b]|0[9ad])|\\+[nrt]|&(?:nbsp|#\w+);)+"
_LINE_BREAK = r"(?:\r?\n|\\r\\n|\\n)?"
_BASE64 = {"+": r"(?:[-+ ]|%(?:25)*2b|\\+u002b)", "/": r"(?:_|\\*/|%(?:25)*2f)", "=": r"(?:=|%(?:25)*3d)?"}


def hide(value: Any, secrets: Mapping[str, str]) -> Any:
    """The value with `[secret NAME]` wherever one of the secrets stood."""
    longest_first = sorted(secrets.items(), key=lambda each: -len(each[1]))
    masks = [(*_spellings(secret), f"[secret {name}]") for name, secret in longest_first if secret.strip()]

    def masked(text: str) -> str:
        for shortest, pattern, mask in masks:
            if len(text) >= shortest:
                text = pattern.sub(mask, text)
        return text

    def walk(value: Any) -> Any:
        if isinstance(value, str):
            return masked(value)
        if isinstance(value, bytes):
            return masked(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if isinstance(value, dict):
            return {walk(key): walk(each) for key, each in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return [walk(each) for each in value]
        if value is None or isinstance(value, bool):
            return value
        # A number or an object stays what it is unless its text gives a secret away.
        return hidden if (hidden := masked(text := str(value))) != text else value

    return walk(value) if masks else value


@lru_cache(maxsize=256)
def _spellings(secret: str) -> tuple[int, re.Pattern[str]]:
    """The least length of a text that holds the secret, and the pattern that finds it."""
    parts = [" ".join(part.split()) for part in (secret, *_parts_of_url(secret))]
    forms = ["".join(map(_character, part)) for part in parts]
    forms += [secret.encode().hex(), *_in_base64(secret.encode())]
    # Case is ignored because escapes, hex and header names change it.
    return min(map(len, parts)), re.compile("|".join(forms), re.IGNORECASE)


def _parts_of_url(secret: str) -> Iterator[str]:
    """A webhook's path is the secret in it, and a server that echoes a request leaves the host out."""
    if url := re.fullmatch(r"\w+://(?:[^/:@]*:([^/@]*)@)?[^/?]*([^?]*)\??(.*)", secret.strip()):
        yield from (unquote(part) for part in url.groups("") if len(part) >= DISTINCTIVE)


def _character(character: str) -> str:
    """As itself, or escaped for a URL (once or more), JSON, Python, Markdown or HTML. Encoders differ in which."""
    if character.isascii() and character.isalnum():
        return character
    if character == " ":
        return _SPACE
    data, units = character.encode(), re.findall("....", character.encode("utf-16-be").hex())
    forms = [
        "".join(f"%(?:25)*{byte:02x}" for byte in data),
        "".join(rf"\\{{1,8}}u{unit}" for unit in units),
        "".join(rf"\\{{1,8}}x{byte:02x}" for byte in data),
        r"&#?\w{2,8};",
        rf"\\{{0,7}}{re.escape(character)}",
        re.escape(data.decode("latin-1")),
    ]
    return f"(?:{'|'.join(dict.fromkeys(forms[:-1] if character.isascii() else forms))})"


def _in_base64(data: bytes) -> Iterator[str]:
    """Whole, and inside longer data such as Basic authentication: three spellings, less the edges that it shares."""
    cores = (b64encode(bytes(shift) + data)[(0, 2, 3)[shift] : (shift + len(data)) * 4 // 3] for shift in range(3))
    for encoded in (b64encode(data), *(core for core in cores if len(core) >= 6)):
        yield _LINE_BREAK.join(_BASE64.get(each, each) for each in encoded.decode())
