"""Finding the plan in a text, and telling which language it is in."""

import re

from plans.format.problems import FormatError, Problem

_FENCE = re.compile(r"^(`{3,}+|~{3,}+)[^`\n]*\n(.*?)(?:^\1[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_JSON = re.compile(r'(?:\s|//.*|/\*(?s:.*?)\*/)*+(?:\[\s*+)?\{\s*+["}/]')
_DATA = re.compile(r"""^(?:[ \t]*+["']?(?:goal|steps)["']?[ \t]*+:|[ \t]*+\{)""", re.MULTILINE)
_LTP = re.compile(r"^[ \t]*+(?:PLAN_START\b|S[0-9]++[ \t]*+:|@\w|\?(?:IF|FOREACH)\b|(?:TERMINATE|RE-PLAN)\b)", re.M)
_MARKER = re.compile(r"^PLAN_START[ \t]*+$", re.MULTILINE)
_SHORT = re.compile(r"^[ \t]*+(?:\?if|foreach|respond|terminate|replan)[ \t]", re.MULTILINE)


def unfenced(text: str) -> str:
    """The plan inside a Markdown fence, on the lines where it stood. A fence inside a plan is left alone."""
    blocks = list(_FENCE.finditer(text))
    if not blocks or any(sign.search(text, 0, blocks[0].start()) for sign in (_DATA, _LTP)):
        return text
    plans = [block for block in blocks if any(sign.search(block[2]) for sign in (_DATA, _LTP, _SHORT))] or blocks[:1]
    if len(plans) > 1:
        line = text.count("\n", 0, plans[1].start()) + 1
        raise FormatError(Problem("A file holds one plan, and a second fenced one starts here.", line=line))
    return "\n" * text.count("\n", 0, plans[0].start(2)) + plans[0][2]


def language_of(text: str) -> str:
    """`json`, `yaml` or `ltp`. Each can quote the others, so the earliest sign decides."""
    if _JSON.match(text):
        return "json"
    if _MARKER.search(text):
        return "ltp"
    signs = ((_DATA, "yaml"), (_LTP, "ltp"), (_SHORT, "ltp"))
    found = [(match.start(), name) for sign, name in signs if (match := sign.search(text))]
    return min(found)[1] if found else "yaml"
