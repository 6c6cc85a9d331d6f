"""Make 1,000 cron schedules due in one minute, and count what a real server makes of them.

`--services` runs them on PostgreSQL and Redis, with two beats and two workers; otherwise it is `planner serve`.
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import django

from tests.live import Server, eventually
from tests.services import Postgres, running_redis

SPEC = {"goal": "Keep time", "steps": [{"id": "tick", "tool": "value", "args": {"value": 1}}], "output": "{{ tick }}"}


def measure(count: int) -> dict[str, object]:
    from django.db import connection, transaction

    from execution.models import Run, ScheduledPlan, Slot
    from execution.schedules import create_schedule
    from plans.access import Actor
    from plans.review import approve_plan, create_plan

    by = Actor(None)
    plan = approve_plan(create_plan(by.namespace(), SPEC, by=by), 1, by=by)
    with transaction.atomic():
        for _ in range(count):
            create_schedule(by=by, plan=plan, cron="0 0 29 2 *", timezone="UTC")
    # Their minute is chosen only now, however long making them took.
    due = (datetime.now(UTC) + timedelta(seconds=62)).replace(second=0, microsecond=0)
    ScheduledPlan.objects.update(cron=f"{due.minute} {due.hour} * * *", next_run_at=due)
    time.sleep(max((due - datetime.now(UTC)).total_seconds(), 0))
    eventually(lambda: time.sleep(0.5) or Run.objects.filter(status__in=Run.ENDED).count() >= count, 300)
    time.sleep(6)  # One more tick of each beat, for any second firing.
    runs = list(Run.objects.values_list("status", "created_at", "finished_at"))
    firings = Counter(Slot.objects.filter(due_at=due, run__isnull=False).values_list("schedule", flat=True))
    connection.close()
    return {
        "Schedules that fired once": sum(times == 1 for times in firings.values()),
        "Runs": len(runs),
        "Runs completed": sum(status == "completed" for status, _, _ in runs),
        "First run started after": f"{(min(run[1] for run in runs) - due).total_seconds():.2f} s",
        "Last run started after": f"{(max(run[1] for run in runs) - due).total_seconds():.2f} s",
        "Last run ended after": f"{(max(run[2] for run in runs) - due).total_seconds():.2f} s",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--services", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        env = {"DATABASE_URL": "", "REDIS_URL": ""}
        if options.services:
            env["DATABASE_URL"] = stack.enter_context(Postgres()).new_database()
            env["REDIS_URL"] = stack.enter_context(running_redis())
        server = stack.enter_context(closing(Server(stack.enter_context(tempfile.TemporaryDirectory()), **env)))
        for role in ("beat", "beat", "worker", "worker") if options.services else ("serve",):
            server.spawn(role)
        os.environ.update(server.env, DJANGO_SETTINGS_MODULE="planner_site.settings")
        django.setup()
        found = measure(options.count)
    for name, value in found.items():
        print(f"{name:28}{value:>10}")
    if list(found.values())[:3] != [options.count] * 3:
        raise SystemExit("Not every schedule made exactly one completed run.")


if __name__ == "__main__":
    main()
