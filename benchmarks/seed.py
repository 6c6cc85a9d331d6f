"""A long history to measure against. Call it with Django set up, or run `python -m benchmarks.seed [RUNS]`.

As a program it fills the installation that PLANNER_HOME and DATABASE_URL name, so point those at a scratch one.
"""

import os
import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import uuid4

import django
from django.apps import apps
from django.db import connections, transaction
from django.utils import timezone

from plans.rows import places

_TASKS = [
    "Reconcile the invoices of",
    "Summarise the open tickets for",
    "Check the stock levels in",
    "Report sales for",
]
_PLACES = ["Lisbon", "Osaka", "Nairobi", "Toronto", "Tallinn", "Lima", "Perth"]
_STEPS = ["collect", "compare", "report"]
_ARGS = {"value": 1}
_BATCH = 10_000
Row = dict[str, Any]


def seed(runs: int = 100_000, plans: int = 2000, days: int = 90) -> None:
    """Add ended runs of three steps to `default`, spread over `days`: each with its steps, events and one charge."""
    Plan, PlanVersion = (apps.get_model("plans", name) for name in ("Plan", "PlanVersion"))
    namespace = apps.get_model("plans", "Namespace").objects.get(name="default")
    chance, start = random.Random(0), timezone.now() - timedelta(days=days)
    steps = [{"id": name, "tool": "value", "args": _ARGS} for name in _STEPS]
    with transaction.atomic():
        goals = (f"{chance.choice(_TASKS)} {chance.choice(_PLACES)}, branch {number}" for number in range(plans))
        made = Plan.objects.bulk_create(
            Plan(namespace=namespace, goal=goal, status="approved", created_at=start - timedelta(minutes=age))
            for age, goal in enumerate(goals)
        )
        approved = {"number": 1, "step_count": len(steps), "origin": "written", "approved_at": start}
        versions = PlanVersion.objects.bulk_create(
            PlanVersion(plan=plan, spec={"goal": plan.goal, "steps": steps}, **approved) for plan in made
        )
        for plan, version in zip(made, versions, strict=True):
            plan.current = version
        Plan.objects.bulk_create(made, update_conflicts=True, unique_fields=["id"], update_fields=["current"])
    for first in range(0, runs, _BATCH):
        rows: dict[str, list[Row]] = defaultdict(list)
        for number in range(first, min(first + _BATCH, runs)):
            for model, row in _history(chance.choice(made), start + timedelta(days=days * number / runs), chance):
                rows[model].append(row)
        with transaction.atomic():
            for model, batch in rows.items():
                _insert(apps.get_model(model), batch)


def _history(plan: Any, moment: datetime, chance: random.Random) -> Iterator[tuple[str, Row]]:
    status = chance.choices(["completed", "failed", "cancelled"], [94, 5, 1])[0]
    tokens, took = chance.randrange(500, 9000), timedelta(seconds=chance.uniform(0.2, 9))
    spent = {"tokens": tokens, "cost": Decimal(tokens) / 2_000_000}
    run, ours = uuid4(), {"namespace_id": plan.namespace_id, "plan_id": plan.pk}
    times = {"started_at": moment, "finished_at": moment + took}
    error = "report: The server replied 503." if status == "failed" else ""
    happened = [("plan.started", ""), *(("step.completed", name) for name in _STEPS), (f"plan.{status}", "")]
    fields = {"status": status, "error": error, "created_at": moment, "last_seq": len(happened)}
    yield "execution.Run", {"id": run, "version_id": plan.current_id, **ours, **times, **spent, **fields}
    done = {"run_id": run, "tool": "value", "status": "completed", "attempts": 1, "stored_output": "1", "args": _ARGS}
    for name in _STEPS:
        yield "execution.StepRun", {"key": name, "step": name, **done, **times}
    for seq, (kind, step) in enumerate(happened, 1):
        yield "plans.Event", {"run_id": run, "seq": seq, "type": kind, "step_id": step, "timestamp": moment, **ours}
    model = chance.choice(["gpt-4o-mini", "gpt-4o-mini", "gpt-4.1"])
    yield "plans.Charge", {"run_id": run, "model": model, "created_at": moment, **ours, **spent}


def _insert(model: Any, rows: list[Row]) -> None:
    """`bulk_create` takes minutes over a million rows. Here a value that repeats down a column is prepared once."""
    database, columns = connections["default"], {}
    for field in model._meta.concrete_fields:
        if field is not model._meta.auto_field:
            default, last, values = field.get_default(), object(), []
            for row in rows:
                if (value := row.get(field.attname, default)) is not last:
                    last, prepared = value, field.get_db_prep_save(value, database)
                values.append(prepared)
            columns[database.ops.quote_name(field.column)] = values
    statement = f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES {places(columns)}"
    with database.cursor() as cursor:
        cursor.executemany(statement, list(zip(*columns.values(), strict=True)))


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "planner_site.settings")
    django.setup()
    seed(*map(int, sys.argv[1:]))
