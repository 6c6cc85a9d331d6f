"""Time one workload on Planner, from `start_run` to the stored result; print one JSON line.

A real Celery worker carries the nudge: over the memory broker, or over Redis if REDIS_URL is set. The
database is a new SQLite file, or DATABASE_URL. `--workload floor` times a bare commit on that database.
"""

import argparse
import json
import time
from statistics import median
from types import SimpleNamespace

from django.db import connection

from benchmarks.installation import installation
from benchmarks.workloads import WORKLOADS, lanes


def measure(app: SimpleNamespace, workload: str, repeat: int) -> dict[str, float]:
    def samples(spec: dict, output: int, runs: int, repeat: int) -> list[tuple[float, float]]:
        plan, found = app.approved(spec), []
        for _ in range(repeat):
            wall, cpu = time.perf_counter(), time.process_time()
            outputs = [app.finish(run).output for run in [app.start(plan) for _ in range(runs)]]
            found.append((time.perf_counter() - wall, time.process_time() - cpu))
            if outputs != [output] * runs:
                raise SystemExit(f"Wrong result: {outputs[:5]}, not {output}.")
        return found

    samples(*lanes([[0, 0]] * 3, head=True), runs=3, repeat=2)
    (spec, output), runs = WORKLOADS[workload]
    wall, cpu = map(median, zip(*samples(spec, output, runs, repeat), strict=True))
    return {"wall_s": round(wall, 4), "cpu_s": round(cpu, 4)}


def floor(repeat: int) -> dict[str, float]:
    """200 durable one-row commits in a row: no engine that records each step of a chain can be faster."""
    walls = []
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE floor (n integer PRIMARY KEY)")
        for turn in range(repeat):
            began = time.perf_counter()
            for number in range(200):
                cursor.execute("INSERT INTO floor VALUES (%s)", [turn * 200 + number])
            walls.append(time.perf_counter() - began)
    return {"wall_s": round(median(walls), 4)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", default="chain200")
    parser.add_argument("--repeat", type=int, default=5)
    options = parser.parse_args()
    with installation() as app:
        floored = options.workload == "floor"
        print(json.dumps(floor(options.repeat) if floored else measure(app, options.workload, options.repeat)))
