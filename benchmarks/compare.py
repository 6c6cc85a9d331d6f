"""Planner beside LangGraph and DBOS, on the same workloads in the same run.

    python -m benchmarks.compare --peers PEERS_SCRIPT

PEERS_SCRIPT times one peer on one workload and prints JSON with `wall_s`. The peers are installed in an
environment of their own; PostgreSQL and Redis are started for the occasion. Engines take turns for several
rounds, as the machine's speed drifts, and each figure is the median of its rounds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from tests.services import Postgres, running_redis

PACKAGES = "langgraph langgraph-checkpoint-sqlite langgraph-checkpoint-postgres dbos psycopg[binary,pool] psutil"
# LangGraph's functional API is left out: it starts a step before the last one's result is on disk.
PEERS = [("dbos", "sync"), ("dbos", "async"), ("langgraph", "sync"), ("langgraph", "async")]
WORKLOADS = ["chain200", "chain2000", "fan200", "many", "skew"]


def wall_ms(command: list, **env: str) -> float | None:
    done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    if done.returncode:
        print(f"Failed: {command[1:]}: {done.stderr[-200:]}", file=sys.stderr)
        return None
    return json.loads(done.stdout.splitlines()[-1])["wall_s"] * 1000


def peers_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES.split()], check=True)
    return python


def compare(store: str, workload: str, options: argparse.Namespace, postgres: Postgres, redis_url: str) -> str:
    def ours(workload: str) -> float | None:
        env = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis_url} if store == "postgres" else {}
        return wall_ms([sys.executable, "-m", "benchmarks.engine", "--workload", workload, *repeat], **env)

    python, repeat = peers_python(options.environment), ["--repeat", str(options.repeat)]
    figures, contenders = defaultdict(list), PEERS
    for _ in range(options.rounds):
        figures["planner"].append(ours(workload))
        for engine, variant in contenders:
            if workload != "chain2000" or engine == "dbos":  # LangGraph's time grows with the square of the chain.
                flags = ["--engine", engine, "--variant", variant, "--store", store, "--workload", workload, "--wal"]
                if wall := wall_ms([python, options.peers, *flags, *repeat], BENCH_POSTGRES_URL=postgres.url):
                    figures[engine, variant].append(wall)
        best = contenders = sorted((peer for peer in PEERS if figures[peer]), key=lambda peer: median(figures[peer]))[
            :1
        ]
    mine, theirs = median(figures["planner"]), median(figures[best[0]])
    floor = f"{ours('floor'):,.0f}" if workload == "chain200" else ""
    return (
        f"| {workload} | {store} | {mine:,.0f} | {theirs:,.0f} ({' '.join(best[0])}) | {theirs / mine:.2f}x | {floor} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", type=Path, required=True)
    parser.add_argument("--environment", type=Path, default=Path(tempfile.gettempdir()) / "planner-peers")
    parser.add_argument("--stores", nargs="+", default=["sqlite", "postgres"])
    parser.add_argument("--workloads", nargs="+", default=WORKLOADS)
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3, help="After the first, only the best peer takes part.")
    options = parser.parse_args()
    print("| Workload | Store | Planner, ms | Best peer, ms | Ratio | 200 bare commits, ms |\n" + "|---" * 6 + "|")
    with Postgres() as postgres, running_redis() as redis_url:
        for store in options.stores:
            for workload in options.workloads:
                print(compare(store, workload, options, postgres, redis_url), flush=True)


if __name__ == "__main__":
    main()
