"""Run mixed plans while killing workers, restarting PostgreSQL and emptying Redis; count at the receiver.

`services` is PostgreSQL, Redis and two workers; `embedded` is `planner serve`, killed each time. The script
plays the person too: it approves gates, and settles an unknown write by asking the receiver if it arrived.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from itertools import cycle

import httpx2

from tests.fakes.door import Door
from tests.live import Server
from tests.services import Postgres, empty, running_redis

LEASE_SECONDS = "4"


def shapes(door: Door) -> list[tuple[list[dict], int]]:
    """Plans, each with the number of distinct calls that a run of it makes."""

    def step(id: str, effect: str, suffix: str = "", **fields: object) -> dict:
        return door.step(id, effect, f"{{{{ inputs.tag }}}}.{effect}.{id}{suffix}", **fields)

    effects = ["read", "write", "idempotent"] * 3
    chain = [step(f"s{n}", effect, note=f"{{{{ s{n - 1} }}}}" if n else None) for n, effect in enumerate(effects)]
    loop = [step("each", "write", "{{ item }}", for_each=list(range(6))), step("join", "write", note="{{ each }}")]
    gated = [step("a", "write"), step("b", "write", note="{{ a }}", approval=True), step("c", "read", needs=["b"])]
    turns = [step("look", "read", "{{ index }}"), step("act", "write", "{{ index }}", note="{{ look }}")]
    nap = {"id": "nap", "tool": "wait", "args": {"seconds": 1}}
    until = [nap, {"id": "again", "needs": ["nap"], "steps": turns, "until": "{{ index }} == 2", "max_iterations": 5}]
    return [(chain, 9), (loop, 7), (gated, 3), (until, 6)]


class Trial:
    def __init__(self, server: Server, door: Door) -> None:
        self.server, self.door, self.tally = server, door, Counter()
        self.plans = cycle([(server.approved(*steps, inputs={"tag": {}}), calls) for steps, calls in shapes(door)])
        self.runs: dict[str, tuple[str, int]] = {}

    def call(self, method: str, path: str, **options: object) -> dict:
        """Insist, as a client would while the server or its database is away."""
        for _ in range(600):
            with suppress(httpx2.TransportError):
                if (reply := self.server.api.request(method, path, **options)).status_code < 500:
                    return reply.json()
            time.sleep(0.1)
        raise TimeoutError(path)

    def start(self) -> None:
        (plan, calls), tag = next(self.plans), f"r{len(self.runs)}"
        run = self.call("POST", f"plans/{plan}/runs/", json={"inputs": {"tag": tag}}, headers={"Idempotency-Key": tag})
        self.runs[tag] = run["id"], calls

    def decide(self) -> None:
        for approval in self.call("GET", "approvals/")["results"]:
            arrived = self.door.knocks[approval["args"]["url"].rpartition("/")[2]]
            decision = "approve" if approval["kind"] == "gate" else "done" if arrived else "retry"
            self.call("POST", f"approvals/{approval['id']}/decide/", json={"decision": decision})
            self.tally[f"{approval['kind']}: {decision}"] += 1

    def violations(self, seconds: float) -> list[str]:
        found, deadline = [], time.monotonic() + seconds
        for tag, (run_id, calls) in self.runs.items():
            while (run := self.call("GET", f"runs/{run_id}/?wait=1"))[
                "finished_at"
            ] is None and time.monotonic() < deadline:
                self.decide()
            found += [f"{tag}: {fault}" for fault in self.faults_of(tag, run, calls)]
        return found

    def faults_of(self, tag: str, run: dict, calls: int) -> list[str]:
        events = []
        while page := self.call("GET", f"runs/{run['id']}/events/?after={len(events)}")["results"]:
            events += page
        knocks = {name: each for name, each in list(self.door.knocks.items()) if name.startswith(f"{tag}.") and each}
        completed = {event["step_id"]: event["seq"] for event in reversed(events) if event["type"] == "step.completed"}
        started = [event for event in events if event["type"] == "step.started"]
        self.tally["reads and idempotent calls repeated"] += sum(len(each) - 1 for each in knocks.values())
        checks = {
            f"it is {run['status']}: {run['error']}": run["status"] != "completed",
            f"{len(knocks)} of {calls} calls arrived": len(knocks) != calls,
            "a write was made twice": any(len(each) > 1 for name, each in knocks.items() if ".write." in name),
            "a repeat had another key or body": any(len(set(each)) > 1 for each in knocks.values()),
            "a finished step ran again": any(e["seq"] > completed.get(e["step_id"], e["seq"]) for e in started),
            "its events have a gap": [event["seq"] for event in events] != list(range(1, len(events) + 1)),
        }
        return [fault for fault, holds in checks.items() if holds]


def trial(mode: str, runs: int, faults: int, seed: int) -> dict:
    chance = random.Random(seed)
    with ExitStack() as stack:
        door = stack.enter_context(Door(delay=lambda _: chance.uniform(0.05, 0.5)))
        env = {"PLANNER_LEASE_SECONDS": LEASE_SECONDS}
        if mode == "services":
            postgres, redis_url = stack.enter_context(Postgres()), stack.enter_context(running_redis())
            env |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis_url}
        server = stack.enter_context(closing(Server(stack.enter_context(tempfile.TemporaryDirectory()), **env)))
        if mode == "services":
            workers = [server.spawn(role) for role in ("web", "beat", "worker", "worker")][2:]

            def kill_worker() -> None:
                server.kill(workers.pop(chance.randrange(2)))
                workers.append(server.spawn("worker"))

            kinds = {
                "worker killed": kill_worker,
                "PostgreSQL restarted": lambda: postgres.control("restart"),
                "Redis emptied": lambda: empty(redis_url),
            }
        else:
            server.start()
            kinds = {"server killed": lambda: (server.kill(), server.start())}
        current = Trial(server, door)
        for done, kind in zip(range(1, faults + 1), cycle(kinds), strict=False):
            while len(current.runs) < runs * done // faults:
                current.start()
            current.decide()
            time.sleep(chance.uniform(0.1, 1.5))
            kinds[kind]()
            current.tally[kind] += 1
        violations = current.violations(seconds=120)
        return {"mode": mode, "runs": len(current.runs), **current.tally, "violations": violations}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", default=["services", "embedded"])
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    reports = [trial(mode, options.runs, options.faults, options.seed) for mode in options.modes]
    print(json.dumps(reports, indent=2))
    raise SystemExit(any(report["violations"] for report in reports))
