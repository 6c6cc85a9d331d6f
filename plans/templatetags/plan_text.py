"""How the parts of a plan read on its pages: `{% load plan_text %}`."""

import re
from collections import Counter
from itertools import groupby, pairwise, takewhile
from typing import Any

from django import template
from django.template.defaultfilters import pluralize
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from plans.editor.shapes import shapes
from plans.estimates import Estimate
from plans.format.diff import Change, shown
from plans.format.problems import Problem
from plans.format.tooling import ANY, Effect, Reach, ToolSpec
from plans.templatetags.ui import icon, money, visible

register = template.Library()

_REFERENCE = re.compile(r"\{\{[^{}]{1,300}\}\}")
_WORD = re.compile(r"\w+|\W")
_TAGS = {"added": "ins", "removed": "del"}
_EFFECTS = {
    Effect.READ: ("neutral", "eye", "Reads"),
    Effect.IDEMPOTENT: ("warn", "edit", "Writes, safe to repeat"),
    Effect.WRITE: ("warn", "edit", "Writes"),
    Effect.DESTRUCTIVE: ("bad", "alert", "Destructive"),
}
_REACH = {"host": "globe", "database": "database", "file": "file", "secret": "key", "command": "code"}


@register.filter
def written(value: Any) -> SafeString:
    """A value as the plan has it, in full, with its references picked out."""
    text = visible(shown(value))
    marked = mark_safe(_REFERENCE.sub(lambda found: f'<span class="reference">{found[0]}</span>', escape(text)))
    long = "\n" in text or len(text) > 240
    return format_html('<pre tabindex="0">\n{}</pre>' if long else '<span class="mono wrap">{}</span>', marked)


@register.filter
def changed_lines(change: Change) -> SafeString:
    """A change line by line. Where lines are replaced one for one, the words that differ are marked."""
    runs = [(kind, [visible(text) for _, text in run]) for kind, run in groupby(change.lines, lambda line: line[0])]
    for (kind, old), (following, new) in pairwise(runs):
        if (kind, following) == ("removed", "added") and len(old) == len(new):
            for at, (before, after) in enumerate(zip(old, new, strict=True)):
                old[at], new[at] = _marked(before, after)
    lines = ((_TAGS.get(kind, "span"), text) for kind, texts in runs for text in texts)
    return format_html_join("", "<{0}>{1}</{0}>", lines)


def _marked(before: str, after: str) -> tuple[str, str]:
    """Each line with a mark on what lies between the words that both begin and end with."""

    def shared(one: list[str], other: list[str]) -> int:
        return sum(len(word) for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))

    head = shared(_WORD.findall(before), _WORD.findall(after))
    tail = shared(_WORD.findall(before[head:])[::-1], _WORD.findall(after[head:])[::-1])

    def mark(line: str) -> str:
        return format_html("{}<mark>{}</mark>{}", line[:head], line[head : (end := len(line) - tail)], line[end:])

    return (mark(before), mark(after)) if head or tail else (before, after)


@register.filter
def after_line(problem: Problem) -> str:
    return str(problem).removeprefix(f"line {problem.line}")


@register.filter
def effect_badge(subject: ToolSpec | Effect) -> SafeString:
    effect = subject if isinstance(subject, Effect) else subject.effect
    if isinstance(subject, ToolSpec) and subject.delegates:
        tone, symbol, words = "accent", "tool", "Calls other tools"
    elif not isinstance(effect, Effect):
        tone, symbol, words = "warn", "edit", "Reads or writes"
    elif isinstance(subject, ToolSpec) and subject.local and effect is not Effect.READ:
        tone, symbol, words = "neutral", "folder", "Writes in the run's folder"
    else:
        tone, symbol, words = _EFFECTS[effect]
    return format_html('<span class="badge tone-{}">{}{}</span>', tone, icon(symbol), words)


@register.filter
def likely_cost(estimate: Estimate) -> str:
    return money(estimate.likely.cost) if estimate.priced else "Unpriced"


@register.filter
def reach_icon(kind: str) -> SafeString:
    return icon(_REACH.get(kind, "tool"))


@register.filter
def kinds(reach: list[Reach]) -> str:
    """Such as “2 hosts, 1 secret”."""
    open_ended = {each.kind for each in reach if each.name == ANY}
    counts = Counter(each.kind for each in reach)
    words = (
        "memory" if kind == "memory" else f"any {kind}" if kind in open_ended else f"{count} {kind}{pluralize(count)}"
        for kind, count in counts.items()
    )
    return ", ".join(words).capitalize()


@register.filter
def parameters(tool: ToolSpec) -> list[dict[str, Any]]:
    required, listed = tool.parameters.get("required", ()), []
    for name, schema in tool.parameters.get("properties", {}).items():
        found = [shape for shape in shapes(schema, tool.parameters) if shape.kind != "null"]
        labels = [" | ".join(map(shown, shape.options)) if shape.kind == "choice" else shape.label for shape in found]
        kind = "anything" if len(set(labels)) > 4 else " or ".join(dict.fromkeys(labels))
        help = found[0].schema.get("description", "") if found else ""
        listed.append({"name": name, "kind": kind, "required": name in required, "help": help})
    return listed
