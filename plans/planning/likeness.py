"""Comparing short texts by their words."""

import math
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from plans.relevance import words


@lru_cache(maxsize=5000)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(words(text[:4000]))


def overlap(one: str, other: str) -> float:
    """The cosine of two texts' sets of words: 1 if they are the same, 0 if they share none."""
    mine, theirs = _vocabulary(one), _vocabulary(other)
    return len(mine & theirs) / math.sqrt(len(mine) * len(theirs)) if mine and theirs else float(one == other)


def ranked(query: str, texts: Mapping[str, str]) -> list[str]:
    """The names of the texts that share words with the query, best first. Rare words count most."""
    shared = {name: _vocabulary(query) & _vocabulary(text) for name, text in texts.items()}
    spread = Counter(word for each in shared.values() for word in each)

    def score(name: str) -> float:
        rarity = sum(math.log(1 + len(texts) / spread[word]) for word in sorted(shared[name]))
        return rarity / (10 + len(_vocabulary(texts[name]))) ** 0.25

    return sorted((name for name in texts if shared[name]), key=score, reverse=True)
