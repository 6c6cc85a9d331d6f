"""A table's figures, small enough to pass from step to step however long the table is."""

import math
from collections import Counter, defaultdict
from statistics import median
from typing import Any, TypedDict

from plans.errors import Invalid
from plans.tables.reading import Column, Table

GROUPS = 20


class Groups(TypedDict):
    title: str
    labels: list[str]
    values: list[float]


class Summary(TypedDict):
    count: int
    columns: list[dict[str, Any]]
    groups: Groups
    notes: list[str]


def summarize(table: Table, group_by: str | None, value: str | None) -> Summary:
    if not table.lines:
        raise Invalid("The table has a header and no rows.")
    figures = [_figures(column) for column in table.columns]
    distinct = {each["name"]: each["distinct"] for each in figures}
    key = table.column(group_by) if group_by else min(table.columns, key=lambda c: _as_key(c.type, distinct[c.name]))
    if value:
        summed: Column | None = table.column(value)
    else:  # Amounts tend to stand last, and ids and years first.
        amounts = [c for c in table.columns if c is not key and (c.type == "number" or c.stray)]
        summed = amounts[-1] if amounts else None
    if summed and summed.type != "number":
        raise Invalid(summed.stray or f"The column {summed.name} doesn't hold numbers.")
    return {"count": len(table.lines), "columns": figures, "groups": _groups(key, summed), "notes": table.notes}


def _as_key(type: str, distinct: int) -> tuple[int, ...]:
    """Least for the column that makes the best chart: words before figures, a few categories before many or one."""
    return type == "number", not 2 <= distinct <= GROUPS, type != "text", distinct < 2, distinct


def _figures(column: Column) -> dict[str, Any]:
    present = [each for each in column.values if each is not None]
    counts = Counter(present)
    figures: dict[str, Any] = {"name": column.name, "type": column.type, "missing": len(column.values) - len(present)}
    figures["distinct"] = len(counts)
    if present and column.type in ("number", "date"):
        figures |= {"min": min(counts), "max": max(counts)}
    if present and column.type == "number":
        total = _sum(present)
        figures |= {"sum": total, "mean": _short(total / len(present)), "median": _short(median(present))}
    elif column.type != "date":
        figures["top"] = [{"value": str(each)[:200], "count": count} for each, count in counts.most_common(5)]
    return figures


def _groups(key: Column, summed: Column | None) -> Groups:
    members: defaultdict[Any, list[Any]] = defaultdict(list)
    for label, amount in zip(key.values, summed.values if summed else [1] * len(key.values), strict=True):
        members[label].append(amount or 0)
    ranked = sorted(((_sum(amounts), label) for label, amounts in members.items()), key=lambda pair: -pair[0])
    kept = ranked if len(ranked) <= GROUPS else ranked[: GROUPS - 1]
    labels = ["(empty)" if label is None else str(label)[:200] for _, label in kept]
    values = [total for total, _ in kept]
    if rest := ranked[len(kept) :]:
        labels.append(f"({len(rest):,} others)")
        values.append(_sum([total for total, _ in rest]))
    return {"title": f"{summed.name if summed else 'Rows'} by {key.name}", "labels": labels, "values": values}


def _sum(numbers: list[Any]) -> Any:
    return total if isinstance(total := sum(numbers), int) else _short(math.fsum(numbers))


def _short(number: Any) -> Any:
    return number if isinstance(number, int) else float(f"{number:.15g}")
