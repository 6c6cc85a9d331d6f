"""A long history to measure against. Call it with Django set up, or run `python -m benchmarks.seed [RUNS]`.

As a program it fills the installation that PLANNER_HOME and DATABASE_URL name, so point those at a scratch one.
"""

import os
import random
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import django
from django.apps import apps
from django.db import transaction
from django.utils import timezone

_TASKS = [
    "Reconcile the invoices of",
    "Summarise the open tickets for",
    "Check the stock levels in",
    "Report sales for",
]
_PLACES = ["Lisbon", "Osaka", "Nairobi", "Toronto", "Tallinn", "Lima", "Perth"]
_STEPS = ["collect", "compare", "report"]
_BATCH = 2000


def seed(runs: int = 100_000, plans: int = 2000, days: int = 90) -> None:
    """Add ended runs of three steps to `default`, spread over `days`: each with its steps, events and one charge."""
    Plan, PlanVersion = (apps.get_model("plans", name) for name in ("Plan", "PlanVersion"))
    namespace = apps.get_model("plans", "Namespace").objects.get(name="default")
    chance, start = random.Random(0), timezone.now() - timedelta(days=days)
    steps = [{"id": name, "tool": "value", "args": {"value": 1}} for name in _STEPS]
    with transaction.atomic():
        goals = (f"{chance.choice(_TASKS)} {chance.choice(_PLACES)}, branch {number}" for number in range(plans))
        made = Plan.objects.bulk_create(
            Plan(namespace=namespace, goal=goal, status="approved", created_at=start) for goal in goals
        )
        approved = {"number": 1, "step_count": len(steps), "origin": "written", "approved_at": start}
        versions = PlanVersion.objects.bulk_create(
            PlanVersion(plan=plan, spec={"goal": plan.goal, "steps": steps}, **approved) for plan in made
        )
        for plan, version in zip(made, versions, strict=True):
            plan.current = version
        Plan.objects.bulk_create(made, update_conflicts=True, unique_fields=["id"], update_fields=["current"])
    for first in range(0, runs, _BATCH):
        rows: dict[type, list] = {}
        for number in range(first, min(first + _BATCH, runs)):
            for row in _history(chance.choice(made), start + timedelta(days=days * number / runs), chance):
                rows.setdefault(type(row), []).append(row)
        with transaction.atomic():
            for model, batch in rows.items():
                model.objects.bulk_create(batch)


def _history(plan: Any, moment: datetime, chance: random.Random) -> Iterator[Any]:
    Run, StepRun = (apps.get_model("execution", name) for name in ("Run", "StepRun"))
    Event, Charge = (apps.get_model("plans", name) for name in ("Event", "Charge"))
    status = chance.choices(["completed", "failed", "cancelled"], [94, 5, 1])[0]
    tokens, took = chance.randrange(500, 9000), timedelta(seconds=chance.uniform(0.2, 9))
    spent = {"tokens": tokens, "cost": Decimal(tokens) / 2_000_000}
    ours = {"namespace_id": plan.namespace_id, "plan_id": plan.pk}
    times = {"started_at": moment, "finished_at": moment + took}
    error = "report: The server replied 503." if status == "failed" else ""
    happened = [("plan.started", ""), *(("step.completed", name) for name in _STEPS), (f"plan.{status}", "")]
    fields = {"status": status, "error": error, "created_at": moment, "last_seq": len(happened)}
    yield (run := Run(version_id=plan.current_id, **ours, **times, **spent, **fields))
    for name in _STEPS:
        done = {"status": "completed", "attempts": 1, "args": {"value": 1}, "stored_output": "1"}
        yield StepRun(run_id=run.pk, key=name, step=name, tool="value", **done, **times)
    for seq, (kind, step) in enumerate(happened, 1):
        yield Event(run_id=run.pk, seq=seq, type=kind, step_id=step, timestamp=moment, **ours)
    model = chance.choice(["gpt-4o-mini", "gpt-4o-mini", "gpt-4.1"])
    yield Charge(run_id=run.pk, model=model, created_at=moment, **ours, **spent)


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner_site.settings")
    django.setup()
    seed(*map(int, sys.argv[1:]))
