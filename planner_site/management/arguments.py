"""Reading what was typed on the command line."""

import json
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from pydantic_core import from_json

from plans.access import Actor
from plans.errors import Invalid, NotFound
from plans.format import limits

_YES_OR_NO = {"y": True, "yes": True, "true": True, "n": False, "no": False, "false": False}


def add_namespace(parser: ArgumentParser, help: str = "The namespace, if not `default`.") -> None:
    parser.add_argument("--namespace", "-n", help=help)


def add_inputs(parser: ArgumentParser) -> None:
    about = "One of the plan's inputs: text, or JSON such as 5, true or [1, 2]. Repeat it for each."
    parser.add_argument("--input", "-i", type=_pair, action="append", default=[], metavar="NAME=VALUE", help=about)


def add_yes(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", "-y", action="store_true", help="Approve the plan without asking. Gates still hold.")


def count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,3}|10000", text):
        raise ArgumentTypeError("give a number from 1 to 10000")
    return int(text)


def amount(text: str) -> Decimal:
    if not re.fullmatch(r"[0-9]{0,9}\.?[0-9]{1,10}", text):
        raise ArgumentTypeError("give an amount such as 0.50")
    return Decimal(text)


def typed(text: str, schema: Mapping[str, Any] | None) -> Any:
    """What was typed, as the kind of value that the schema asks for. Without a type it is JSON if it can be."""
    kinds = (schema or {}).get("type") or []
    if "string" in kinds or text in (schema or {}).get("enum", []):
        return text
    if "boolean" in kinds and text.lower() in _YES_OR_NO:
        return _YES_OR_NO[text.lower()]
    try:
        json.dumps(value := from_json(text), allow_nan=False)
    except ValueError, TypeError:
        return text
    return value


def names_a_file(text: str) -> bool:
    """Tell a file from a goal or an id. A mistyped file name must not go to the model as a goal."""
    looks_like_one = re.fullmatch(r"\S+\.(ya?ml|json|ltp|md|txt)", text, re.IGNORECASE) and "://" not in text
    return text == "-" or bool(looks_like_one) or (os.path.exists(text) and not os.path.isdir(text))


def read_file(name: str) -> bytes:
    """A plan file, or stdin for `-`. One byte past the limit is enough for the importer to refuse it."""
    if name == "-":
        return sys.stdin.buffer.read(limits.PLAN_BYTES + 1)
    try:
        with Path(name).open("rb") as file:
            return file.read(limits.PLAN_BYTES + 1)
    except OSError as error:
        raise Invalid(f"Can't read {name}: {error.strerror}.") from None


def find_any(by: Actor, id: str, kinds: Sequence[QuerySet[Any]]) -> Any:
    """The one row with this id, or the start of it, among several kinds."""
    found = []
    for rows in kinds:
        try:
            found.append(by.find(rows, id))
        except NotFound:
            continue
    if len(found) > 1:
        raise Invalid(f"Several ids start with {id}; give more of it.")
    if not found:
        raise NotFound(f"There is no {' or '.join(str(rows.model._meta.verbose_name) for rows in kinds)} {id}.")
    return found[0]


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name.strip(), value
