"""The events that a webhook can ask for."""

from collections.abc import Container, Sequence

from plans.errors import Invalid
from plans.format.problems import Problem, suggestion

DEFAULT = ["plan.completed", "plan.failed"]

_FAMILIES = {
    "plan": "started completed failed cancelled created drafted drafting_failed asked answered revising redrafting "
    "edited approved rejected commented liked unliked",
    "step": "started completed failed skipped retrying waiting cancelled replaced unknown",
    "approval": "requested granted denied",
    "run": "waiting pausing paused resumed cancelling reused",
    "replan": "requested started completed failed",
    "budget": "warning exceeded set raised deleted",
    "member": "added changed removed",
    "admin": "added changed deleted",
    "schedule": "created changed enabled disabled deleted skipped missed failed review",
    "webhook": "created changed deleted",
    "file": "uploaded deleted",
    "template": "saved",
    "retention": "pruned",
}
FILTERS = ["*", *(f"{family}.{name}" for family, names in _FAMILIES.items() for name in ["*", *names.split()])]


def matches(filters: Container[str], type: str) -> bool:
    return type in filters or "*" in filters or f"{type.partition('.')[0]}.*" in filters


def clean_filters(events: Sequence[str]) -> list[str]:
    """Refuse a misspelt type, which would leave a webhook silent with no sign of why."""
    names = list(dict.fromkeys(name.strip().lower() for name in events)) or DEFAULT
    for name in names:
        if name not in FILTERS:
            message = f"There is no event type {name[:50]}.{suggestion(name[:50], FILTERS)}"
            raise Invalid(Problem(message, field="events"))
    return names
