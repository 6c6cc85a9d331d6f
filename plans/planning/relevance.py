"""Comparing short texts by their words."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

# Scripts written without spaces are matched character by character.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
_COMMON = frozenset(
    "a an and are as at be by do does each for from has have he her his how i if in into is it its me my of on or our "  # noqa: SIM905
    "please s she that the their them then they this to us was we were what which who will with you your".split()
)


def words(text: str) -> list[str]:
    """The words that carry meaning, without their endings."""
    found = _WORD.findall(_CAMEL.sub(" ", text[:4000]).casefold())
    return [_ENDING.sub("", word) for word in found if word not in _COMMON]


@lru_cache(maxsize=5000)
def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(words(text))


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
