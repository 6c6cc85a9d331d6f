"""How throughput changes from one worker to two, on PostgreSQL and Redis.

Runs are queued while no worker is up, so the figure is the workers' alone: from the first start to the last end.
"""

import argparse
import signal
import tempfile
from contextlib import closing

import psycopg

from benchmarks.workloads import lanes
from tests.live import Server, eventually
from tests.services import Postgres, running_redis

COMPUTING = [{"id": f"s{n}", "tool": "compute", "args": {"rounds": 100_000}} for n in range(5)]
#: name: (steps, settings)
WORK = {
    "5 empty steps": (lanes([[0]] * 3, head=True)[0]["steps"], {}),
    "5 steps that compute": (COMPUTING, {}),
    "The same, with `PLANNER_THREADS=32`": (COMPUTING, {"PLANNER_THREADS": "32"}),
}


def runs_per_second(
    postgres: Postgres, redis_url: str, steps: list[dict], workers: int, runs: int, **env: str
) -> float:
    url = postgres.new_database()
    env |= {"DATABASE_URL": url, "REDIS_URL": redis_url, "PLANNER_TOOL_MODULES": "benchmarks.workloads"}
    with tempfile.TemporaryDirectory() as home, closing(Server(home, **env)) as server:
        server.spawn("web")
        plan, held = server.approved(*steps), [server.spawn("worker") for _ in range(workers)]
        for worker in held:
            worker.send_signal(signal.SIGSTOP)
        for _ in range(runs):
            server.post(f"plans/{plan}/runs/")
        for worker in held:
            worker.send_signal(signal.SIGCONT)
        with psycopg.connect(url, autocommit=True) as database:
            span = "SELECT max(finished_at) - min(started_at) FROM execution_run WHERE status = 'completed'"
            (took,) = eventually(lambda: database.execute(f"{span} HAVING count(*) = %s", [runs]).fetchone(), 300)
    return runs / took.total_seconds()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print("| Each run | One worker, runs/s | Two workers | Ratio |\n|---|---|---|---|")
    with Postgres() as postgres, running_redis() as redis_url:
        for name, (steps, env) in WORK.items():
            one, two = (runs_per_second(postgres, redis_url, steps, workers, runs, **env) for workers in (1, 2))
            print(f"| {name} | {one:,.0f} | {two:,.0f} | {two / one:.2f}x |", flush=True)
