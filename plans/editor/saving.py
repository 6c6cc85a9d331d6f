"""Saving an edit when the plan may have moved on since the form was opened."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass

from plans.access import Actor
from plans.editor.changes import Data
from plans.errors import Conflict, Invalid
from plans.format.diff import Clash, merge, same
from plans.format.problems import Problem
from plans.models import Plan, PlanVersion, Role
from plans.review import edit_plan, problems_of, version_of


class EditsClash(Conflict):
    def __init__(self, current: PlanVersion, clashes: list[Clash]) -> None:
        super().__init__(f"Version {current.number} changed the same thing while you were editing.")
        self.current, self.clashes = current, clashes


class NewProblems(Invalid):
    """The edit can be kept as a draft, but it would add to what stops the plan from running."""


@dataclass
class Edit:
    base: PlanVersion
    #: The base as edited.
    spec: Data
    #: Applied after merging: for changes that reach across the plan, such as a rename, and so must see others' work.
    finish: Callable[[Data], None] = lambda spec: None

    def onto(self, current: PlanVersion) -> tuple[Data, list[Clash]]:
        merged = merge(self.base.spec, self.spec, current.spec)
        self.finish(spec := deepcopy(merged.spec))
        return spec, merged.clashes


def save_edit(
    plan: Plan, edit: Edit, *, by: Actor, overrule: str = "", with_errors: bool = False, note: str = ""
) -> PlanVersion | None:
    """Save the edit together with whatever others have saved meanwhile; None if that changes nothing.

    `overrule` is the number of a version whose clashing changes the author has seen and chosen to replace.
    """
    by.require(Role.AUTHOR, plan.namespace_id)
    current = version_of(plan)
    spec, clashes = edit.onto(current)
    if clashes and overrule != str(current.number):
        raise EditsClash(current, clashes)
    if same(spec, current.spec):
        return None
    problems = problems_of(spec, plan.namespace)
    if not with_errors and (added := new_among(problems, current)):
        raise NewProblems(*added)
    return edit_plan(plan, current.number, spec, by=by, lenient=True, problems=problems, note=note).current


def adopt_version(plan: Plan, version: PlanVersion, seen: int, *, by: Actor) -> Plan:
    """Make an earlier or a replanned version the next draft. `seen` is the version that it was compared with."""
    verb = "Adopted the replanned" if version.origin == PlanVersion.Origin.REPLANNED else "Went back to"
    return edit_plan(plan, seen, version.spec, by=by, lenient=True, note=f"{verb} version {version.number}.")


def new_among(problems: list[Problem], current: PlanVersion) -> list[Problem]:
    known = {(error["message"], error.get("step"), error.get("field")) for error in current.errors}
    return [problem for problem in problems if (problem.message, problem.step, problem.field) not in known]
