"""Templates: listing them, starting a plan from one, and saving a plan as one."""

from importlib.resources import files

import yaml
from django.core.validators import slug_re
from django.db import transaction
from django.db.models import Q

from plans.access import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.events import audit
from plans.format.problems import Problem, suggestion
from plans.models import Namespace, Plan, PlanTemplate, PlanVersion, Role
from plans.review import create_plan


def templates_for(namespace: Namespace, *, examples: bool | None = None) -> list[PlanTemplate]:
    """The namespace's own templates and the shared ones, by name. Its own hides a shared one of the same name.

    `examples` keeps only the offline examples, or only the rest.
    """
    rows = PlanTemplate.objects.filter(Q(namespace=namespace) | Q(namespace=None))
    by_name = {row.name: row for row in sorted(rows, key=lambda row: (row.name, row.namespace_id is not None))}
    return [row for row in by_name.values() if row.enabled and examples in (None, row.example)]


def plan_from_template(namespace: Namespace, name: str, *, by: Actor, goal: str = "") -> Plan:
    """Make a draft. If it needs a command or database that isn't registered, the draft's errors say so."""
    by.require(Role.AUTHOR, namespace.pk)
    known = {row.name: row for row in templates_for(namespace)}
    if name not in known:
        raise NotFound(Problem(f"There is no template {name}.{suggestion(str(name), known)}", field="template"))
    origin, note = PlanVersion.Origin.TEMPLATE, f"From the template {name}."
    spec = known[name].spec | ({"goal": goal} if goal else {})
    return create_plan(namespace, spec, by=by, origin=origin, lenient=True, note=note)


@transaction.atomic
def save_as_template(plan: Plan, name: str, *, by: Actor) -> PlanTemplate:
    by.require(Role.AUTHOR, plan.namespace_id)
    if not slug_re.match(name) or len(name) > 64:
        raise Invalid(Problem("A name has 1 to 64 letters, digits, hyphens or underscores.", field="name"))
    if plan.current is None or plan.current.errors:
        raise Conflict("Only a plan with steps and without errors can become a template.")
    # Not even a shared name: an author could otherwise put their own plan in the place of `deploy`.
    if PlanTemplate.objects.filter(namespace=None, name=name).exists():
        raise Conflict(Problem(f"There is already a template {name}.", field="name"))
    template, created = PlanTemplate.objects.get_or_create(
        namespace=plan.namespace, name=name, defaults={"spec": plan.current.spec, "description": plan.goal}
    )
    if not created:
        raise Conflict(Problem(f"There is already a template {name}.", field="name"))
    audit(plan, "template.saved", f"Saved the plan as the template {name}.", by=by, name=name)
    return template


def install_templates(using: str) -> None:
    """Add the shipped templates that the database lacks. An admin's edits stay."""
    rows = PlanTemplate.objects.using(using)
    present = set(rows.filter(namespace=None).values_list("name", flat=True))
    shipped = {file.name.removesuffix(".yaml"): file for file in files("plans").joinpath("starters").iterdir()}
    rows.bulk_create(
        [
            PlanTemplate(name=name, **yaml.load(shipped[name].read_bytes(), yaml.CSafeLoader))
            for name in sorted(shipped.keys() - present)
        ],
        ignore_conflicts=True,
    )
