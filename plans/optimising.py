"""Proposing a version without needless ordering."""

from copy import deepcopy

from plans.access import Actor
from plans.errors import Conflict
from plans.format.ordering import needless_needs
from plans.format.spec import every_step
from plans.models import Plan, Role
from plans.review import Origin, edit_plan
from plans.tools.registry import tools_for


def optimise_plan(plan: Plan, version: int, *, by: Actor) -> Plan:
    """Save the proposal as the next version, to be reviewed like any other. With nothing to gain, nothing changes."""
    by.require(Role.AUTHOR, plan.namespace_id)
    plan = Plan.objects.get(pk=plan.pk)
    if plan.current is None or plan.current.number != version:
        raise Conflict(f"The plan is not at version {version}. Look at it again.")
    if plan.current.errors:
        raise Conflict("A plan with errors can't be optimised; mend them first.")
    if not (changes := needless_needs(plan.current.graph, tools_for(plan.namespace))):
        return plan
    spec = deepcopy(plan.current.spec)
    for step in every_step(spec["steps"]):
        if (needs := changes.get(str(step["id"]))) is not None:
            step.pop("needs", None)
            step.update({"needs": needs} if needs else {})
    names = ", ".join(list(changes)[:20]) + (", …" if len(changes) > 20 else "")
    note = f"Reads no longer wait for reads whose output they don't use. Changed: {names}."
    return edit_plan(plan, version, spec, by=by, origin=Origin.OPTIMISED, note=note)
