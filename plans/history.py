"""What past runs say about how long steps take and what they use. Runs are reached by reverse relation only."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from statistics import median
from typing import Any, NamedTuple

from plans.format.graph import Graph
from plans.models import PlanVersion

RUNS_OF_VERSION, RUNS_OF_NAMESPACE, MOST_ROWS = 5, 20, 5_000
_COLUMNS = ("key", "step", "tool", "started_at", "finished_at", "tokens", "cost")


class Row(NamedTuple):
    run: Any
    key: str
    step: str
    tool: str
    seconds: float
    tokens: int
    cost: Decimal


@dataclass(frozen=True)
class Past:
    """One call of a step, on average, and how many of them a run made."""

    calls: float
    seconds: float
    tokens: float
    cost: Decimal


@dataclass(frozen=True)
class History:
    runs: int
    steps: dict[str, Past]
    #: The usual seconds of each tool anywhere in the namespace.
    tool_seconds: dict[str, float]


def history(version: PlanVersion) -> History:
    related: Any = version
    own = _rows(related.runs.filter(plan_id=version.plan_id), RUNS_OF_VERSION)
    by_step, by_tool = defaultdict(list), defaultdict(list)
    for row in own:
        if _is_call(row, version.graph):
            by_step[row.step].append(row)
    for row in _rows(related.plan.namespace.runs.all(), RUNS_OF_NAMESPACE):
        by_tool[row.tool].append(row.seconds)
    steps = {name: _average(rows) for name, rows in by_step.items()}
    return History(len({row.run for row in own}), steps, {tool: median(times) for tool, times in by_tool.items()})


def _rows(runs: Any, count: int) -> list[Row]:
    real = runs.filter(status="completed", rehearsal=False, only_step="", rerun_of=None)
    ids = list(real.order_by("-created_at").values_list("pk", flat=True)[:count])
    done = runs.model.objects.filter(pk__in=ids, step_runs__status="completed")
    found = done.values_list("pk", *(f"step_runs__{name}" for name in _COLUMNS))[:MOST_ROWS]
    return [
        Row(run, key, step, tool, (end - start).total_seconds(), tokens, cost)
        for run, key, step, tool, start, end, tokens, cost in found
        if start and end
    ]


def _is_call(row: Row, graph: Graph) -> bool:
    """Tell a call from the row that sums up a loop or a group."""
    step = graph.steps.get(row.step)
    return step is not None and row.tool == step.tool and (step.for_each is None or row.key.endswith("]"))


def _average(rows: list[Row]) -> Past:
    count = len(rows)
    return Past(
        calls=count / len({row.run for row in rows}),
        seconds=median(row.seconds for row in rows),
        tokens=sum(row.tokens for row in rows) / count,
        cost=sum((row.cost for row in rows), Decimal(0)) / count,
    )
