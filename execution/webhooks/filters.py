"""The events that a webhook can ask for."""

from collections.abc import Container, Sequence

from plans.errors import Invalid
from plans.events import TYPES
from plans.format.problems import Problem, suggestion

DEFAULT = ["plan.completed", "plan.failed"]

FILTERS = ["*", *dict.fromkeys(f"{type.partition('.')[0]}.*" for type in TYPES), *TYPES]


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
