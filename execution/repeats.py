"""Writes that were made already, by a run or by its re-runs. Nothing repeats one without saying so."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from uuid import UUID

from execution.models import Run, StepRun
from plans.errors import Conflict
from plans.format.problems import Problem


class Unconfirmed(Conflict):
    """It would repeat writes, and nobody has said that it may."""

    def __init__(self, run: Run, writes: Sequence[StepRun]) -> None:
        super().__init__(*(Problem(_warning(run, row), row.key) for row in writes[:100]))


def is_rollback(run: Run, row: StepRun) -> bool:
    steps = run.version.graph.steps
    return any(steps[name].trigger == "failure" for name in (row.top, row.step) if name in steps)


def _warning(run: Run, row: StepRun) -> str:
    if is_rollback(run, row):
        return f"This rollback has run, and {row.tool} may have undone steps that won't run again. Confirm to go on."
    return f"{row.tool} would write again. Confirm to repeat it."


def writes_made(run: Run, again: Callable[[StepRun], bool]) -> list[StepRun]:
    """The latest write of each step that is to run `again`, whether this run made it or a related one."""
    rows = StepRun.objects.filter(run__in=_family(run), wrote=True).defer("stored_output").order_by("pk")
    return list({row.key.partition("~")[0]: row for row in rows if again(row)}.values())


def require_rest(run: Run) -> None:
    """Two runs of one family at once would each make the writes that neither has made yet."""
    others = Run.objects.filter(pk__in=_family(run) - {run.pk}).exclude(status__in=Run.ENDED)
    if other := others.only("status").first():
        raise Conflict(f"{other} is doing the same work and is still {other.status}; let it end or cancel it.")


def _family(run: Run) -> set[UUID]:
    """The run, and all that are joined to it by re-runs."""
    joined: dict[UUID, list[UUID]] = defaultdict(list)
    for child, parent in Run.objects.filter(plan=run.plan_id).exclude(rerun_of=None).values_list("pk", "rerun_of"):
        if parent:
            joined[child].append(parent)
            joined[parent].append(child)
    found, fresh = {run.pk}, {run.pk}
    while fresh := {other for each in fresh for other in joined[each]} - found:
        found |= fresh
    return found
