"""Time one workload on Planner, from `start_run` to the stored result; print one JSON line.

A real Celery worker carries the nudge: over the memory broker, or over Redis if REDIS_URL is set. The
database is a new SQLite file, or DATABASE_URL. `--workload floor` times a bare commit on that database.
"""

import argparse
import json
import os
import tempfile
import time
from importlib import import_module
from statistics import median

import django


def measure(workload: str, repeat: int) -> dict[str, float]:
    from django.contrib.auth.models import User

    from benchmarks.workloads import WORKLOADS, lanes
    from execution.runs import start_run
    from execution.waiting import wait_for_run
    from plans.access import Actor
    from plans.review import approve_plan, create_plan

    user = User.objects.get_or_create(username="bench", is_superuser=True)[0]

    def samples(spec: dict, output: int, runs: int, repeat: int) -> list[tuple[float, float]]:
        by = Actor(user)
        plan, found = approve_plan(create_plan(by.namespace(), spec, by=by), 1, by=by), []
        for _ in range(repeat):
            wall, cpu = time.perf_counter(), time.process_time()
            started = [start_run(plan, by=by) for _ in range(runs)]
            outputs = [wait_for_run(run, 300).output for run in started]
            found.append((time.perf_counter() - wall, time.process_time() - cpu))
            if outputs != [output] * runs:
                raise SystemExit(f"Wrong result: {outputs[:5]}, not {output}.")
        return found

    with import_module("planner_site.server.background").worker():
        samples(*lanes([[0, 0]] * 3, head=True), runs=3, repeat=2)
        (spec, output), runs = WORKLOADS[workload]
        wall, cpu = map(median, zip(*samples(spec, output, runs, repeat), strict=True))
    return {"wall_s": round(wall, 4), "cpu_s": round(cpu, 4)}


def floor(repeat: int) -> dict[str, float]:
    """200 durable one-row commits in a row: no engine that records each step of a chain can be faster."""
    from django.db import connection

    walls = []
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE floor (n integer PRIMARY KEY)")
        for turn in range(repeat):
            began = time.perf_counter()
            for number in range(200):
                cursor.execute("INSERT INTO floor VALUES (%s)", [turn * 200 + number])
            walls.append(time.perf_counter() - began)
    return {"wall_s": round(median(walls), 4)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", default="chain200")
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(PLANNER_HOME=home, DJANGO_SETTINGS_MODULE="planner_site.settings")
        os.environ.update(PLANNER_TOOL_MODULES="benchmarks.workloads")
        django.setup()
        import_module("planner_site.database").prepare_database()
        print(
            json.dumps(
                floor(options.repeat) if options.workload == "floor" else measure(options.workload, options.repeat)
            )
        )


if __name__ == "__main__":
    main()
