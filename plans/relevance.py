"""Finding the facts and passages that share a query's rarer words."""

import re
import unicodedata
from math import log
from typing import Any, TypeVar

from django.db.models import Case, Count, Model, Q, QuerySet, Value, When

from plans.planning.relevance import words

M = TypeVar("M", bound=Model)
QUERY_WORDS = 32


def _words(text: str) -> list[str]:
    """The distinct words of a text, without case, accents or common English endings."""
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return list(dict.fromkeys(words(plain)))


def terms(text: str) -> str:
    """The value for a row's `terms` column."""
    return f" {' '.join(_words(text))} "


def best(rows: QuerySet[M], query: str, limit: int, *ties: str) -> list[M]:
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
