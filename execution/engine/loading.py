"""Reading a run into the form that the rules work on."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from uuid import UUID

from execution import outputs
from execution.changes import records
from execution.models import Run
from execution.rules.records import Record
from execution.rules.replans import reached, straying
from execution.rules.setting import Setting
from plans.format.tooling import ToolSpec
from plans.models import PlanVersion


@lru_cache(maxsize=64)
def approved_version(plan_id: UUID, version_id: int) -> PlanVersion:
    """A version that a run points at never changes again, so it is read and parsed once."""
    return PlanVersion.objects.defer("source").get(plan_id=plan_id, pk=version_id)


def setting_of(run: Run, tools: Mapping[str, ToolSpec]) -> Setting:
    version = approved_version(run.plan_id, run.version_id)
    write = partial(outputs.encode, run_id=run.pk)
    usual = Setting(version.graph, tools, run.inputs, outputs.decode, write, frozenset(version.waivers), run.rehearsal)
    if run.approved_version_id is None:
        return usual
    allowed = reached(approved_version(run.plan_id, run.approved_version_id).graph, tools, run.inputs)
    return replace(usual, strays=partial(straying, allowed))


def records_of(run: Run) -> dict[str, Record]:
    return records(run) if run.last_seq else {}  # Nothing happens to a run without an event.
