"""Finding the facts and passages that share a query's rarer words."""

import re
import unicodedata
from math import log
from typing import Any

from django.db.models import Case, Count, Model, Q, QuerySet, Value, When

QUERY_WORDS = 32
# Scripts written without spaces are matched character by character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ie[sd]?|ing|ed|es|e|(?<!s)s|(?<![aeiou])y)$")
_COMMON = frozenset(
    "a an and are as at be by do does each for from has have he her his how i if in into is it its me my of on or our "  # noqa: SIM905
    "please s she that the their them then they this to us was we were what which who will with you your "
    "can when where why".split()
)


def words(text: str) -> list[str]:
    """The words that carry meaning, without their endings."""
    found = _WORD.findall(_CAMEL.sub(" ", text).casefold())
    return [_ENDING.sub("", word) for word in found if word not in _COMMON]


def _words(text: str) -> list[str]:
    """The distinct words of a text, without case, accents or common English endings."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return list(dict.fromkeys(words(plain)))


def terms(text: str) -> str:
    """The value for a row's `terms` column."""
    return f" {' '.join(_words(text))} "


def best[M: Model](rows: QuerySet[M], query: str, limit: int, *ties: str) -> list[M]:
    """The rows that fit best, by the summed rarity of the query's words in them. `ties` order equal ones."""
    tests = [Q(terms__contains=f" {word} ") for word in _words(query)[:QUERY_WORDS]]
    if not tests:
        return []
    counts = rows.aggregate(all=Count("pk"), **{f"n{i}": Count("pk", filter=test) for i, test in enumerate(tests)})
    weights = [(test, log(1 + counts["all"] / n)) for i, test in enumerate(tests) if (n := counts[f"n{i}"])]
    if not weights:
        return []
    cases = [Case(When(test, then=Value(weight)), default=Value(0.0)) for test, weight in weights]
    scored: Any = rows.alias(score=sum(cases[1:], cases[0])).filter(Q(*(test for test, _ in weights), _connector=Q.OR))
    return list(scored.order_by("-score", *ties)[:limit])
