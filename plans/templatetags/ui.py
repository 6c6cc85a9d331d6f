"""How states, amounts and values look on every page: `{% load ui %}`."""

import json
import re
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any

import nh3
from django import template
from django.templatetags.static import static
from django.utils import dateformat, timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from plans.format.previews import preview, short, storable
from plans.models import Event
from plans.money import usd

register = template.Library()
register.filter(short)

#: The tone and icon of each status, kind of approval and decision.
_LOOKS = {
    "drafting": ("info", "running"),
    "draft": ("warn", "edit"),
    "approved": ("ok", "completed"),
    "rejected": ("bad", "cancelled"),
    "queued": ("neutral", "pending"),
    "pending": ("neutral", "pending"),
    "running": ("info", "running"),
    "waiting": ("warn", "clock"),
    "paused": ("warn", "paused"),
    "completed": ("ok", "completed"),
    "failed": ("bad", "failed"),
    "cancelled": ("neutral", "cancelled"),
    "skipped": ("neutral", "skipped"),
    "replaced": ("neutral", "branch"),
    "unknown": ("bad", "question"),
    "rehearsal": ("accent", "eye"),
    "untrusted": ("warn", "globe"),
    "gate": ("warn", "shield"),
    "question": ("accent", "comment"),
    "manual": ("accent", "user"),
    "replan": ("accent", "branch"),
    "budget": ("warn", "money"),
    "denied": ("bad", "cancelled"),
    "done": ("ok", "completed"),
    "retried": ("info", "refresh"),
    "closed": ("neutral", "cancelled"),
    "expired": ("neutral", "clock"),
    "enabled": ("ok", "completed"),
    "disabled": ("neutral", "paused"),
    "missed": ("warn", "skipped"),
    "late": ("warn", "clock"),
    "review": ("warn", "eye"),
}
#: Characters that hide or reorder text, with which a value could look like another to its approver.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")
# A remote image would tell its host who looked, and carry off whatever a model was talked into putting in its URL.
_markdown = MarkdownIt("js-default", {"breaks": True}).disable("image")


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    """A symbol of static/icons.svg, as decoration beside a word."""
    markup = '<svg class="icon icon-{}" aria-hidden="true"><use href="{}#{}"/></svg>'
    return format_html(markup, name, static("icons.svg"), name)


@register.simple_tag(takes_context=True)
def nav(context: template.Context, path: str) -> SafeString:
    """A link's attributes, marking it when the page is in its section."""
    here = context["request"].path
    current = here == path or (path != "/" and here.startswith(path))
    return format_html('href="{}" aria-current="page"' if current else 'href="{}"', path)


@register.filter
def tone(status: str) -> str:
    return f"tone-{_look(status)[0]}"


@register.filter
def status_icon(status: str) -> SafeString:
    return icon(_look(status)[1])


@register.filter
def badge(status: str) -> SafeString:
    """A status as an icon and a word, so that it never rests on colour."""
    return format_html('<span class="badge {}">{}{}</span>', tone(status), status_icon(status), status.capitalize())


@register.filter
def text(data: Any, room: int | None = None) -> str:
    """Text as it is and anything else as JSON, cut to about `room` characters if that is given."""
    data = preview(data, room) if room else data
    if isinstance(data, str):
        return storable(data)
    line = json.dumps(data, ensure_ascii=False, default=str)
    return storable(line if len(line) <= 80 else json.dumps(data, indent=2, ensure_ascii=False, default=str))


@register.filter
def visible(words: str) -> str:
    """Text with its unseen characters spelled out."""
    return storable(_UNSEEN.sub(lambda found: ascii(found[0])[1:-1], words))


@register.filter
def value(data: Any, room: int | None = None) -> SafeString:
    """Any value from a plan or a tool: inline if it is short, else in a box that scrolls."""
    shown = visible(text(data, room)) or '""'
    inline = len(shown) <= 80 and "\n" not in shown
    return format_html('<code class="wrap">{}</code>' if inline else '<pre tabindex="0">\n{}</pre>', shown)


@register.filter
def money(amount: Decimal | float | None) -> str:
    return "–" if amount is None else usd(amount)


@register.filter
def number(count: int | None) -> str:
    return f"{count or 0:,}"


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return f"{days} d {hours} h" if days else f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"


@register.filter
def ago(moment: datetime | None) -> str:
    """A time relative to now, past or future; hovering shows it exactly, in the reader's time zone."""
    if moment is None:
        return "–"
    seconds = (timezone.now() - moment).total_seconds()
    if abs(seconds) < 60:
        words = "just now" if seconds >= 0 else "in under a minute"
    elif abs(seconds) >= 14 * 86400:
        words = dateformat.format(timezone.localtime(moment), "j M Y")
    else:
        size, unit = next(each for each in ((86400, "d"), (3600, "h"), (60, "min")) if abs(seconds) >= each[0])
        words = ("{} {} ago" if seconds > 0 else "in {} {}").format(int(abs(seconds) // size), unit)
    return format_html('<time class="nowrap" datetime="{}">{}</time>', moment.isoformat(), words)


@register.filter
def told(event: Event) -> str:
    """An event in words. One of a run that has no message is said from its type, which may call the run a plan."""
    subject, _, verb = event.type.partition(".")
    return event.message or (f"The run {'is ' * verb.endswith('ing')}{verb}." if subject in ("plan", "run") else "")


@register.filter
def markdown(source: str) -> SafeString:
    """Markdown from a user or a model, with no raw HTML and no images."""
    html = _markdown.render(storable(source))
    return mark_safe(nh3.clean(html, url_schemes={"http", "https", "mailto"}, link_rel="noopener noreferrer nofollow"))


def _look(status: str) -> tuple[str, str]:
    return _LOOKS.get(status, ("neutral", "info"))
