"""How the parts of a plan read on its pages: `{% load plan_text %}`."""

import re
from collections import Counter
from typing import Any

from django import template
from django.template.defaultfilters import pluralize
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from plans.editor.shapes import shapes
from plans.format.diff import shown
from plans.format.previews import storable
from plans.format.tooling import ANY, Effect, Reach, ToolSpec
from plans.templatetags.ui import icon

register = template.Library()

_REFERENCE = re.compile(r"\{\{[^{}]{1,300}\}\}")
#: Characters that don't show, or that reorder those around them, would let a value read as something that it isn't.
_HIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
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
    text = storable(_HIDDEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", shown(value)))
    marked = mark_safe(_REFERENCE.sub(lambda found: f'<span class="reference">{found[0]}</span>', escape(text)))
    long = "\n" in text or len(text) > 240
    return format_html('<pre tabindex="0">\n{}</pre>' if long else '<span class="mono wrap">{}</span>', marked)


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
