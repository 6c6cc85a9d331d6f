"""Keep hundreds of runs in flight on slow model calls on the embedded server, and watch latency and memory.

Each run is a chain of model calls. Some runs are followed over a websocket and the others with `?wait=`; when
one ends, another takes its place. Meanwhile a bystander reads runs through the API. `--seconds 1200` is the soak.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import Counter, deque
from contextlib import closing
from statistics import median, quantiles

import httpx2
import psutil
from websockets.asyncio.client import connect

from tests.fakes.model import FakeModel
from tests.live import Server

CALLS, CALL_SECONDS = 5, 2
STEPS = [
    {"id": f"s{n}", "tool": "llm", "args": {"task": "Go on.", "data": f"{{{{ s{n - 1} }}}}" if n else "Begin."}}
    for n in range(CALLS)
]
P95_MS, IDLE_MB, LOADED_MB, GROWTH = 250, 200, 600, 1.1


class Load:
    def __init__(self, server: Server, seconds: float) -> None:
        self.server, self.plan = server, server.approved(*STEPS, output=f"{{{{ s{CALLS - 1} }}}}")
        self.end_at, self.tally = time.monotonic() + seconds, Counter()
        self.latest: deque[str] = deque(maxlen=500)
        self.latency: dict[str, list[float]] = {"start": [], "read": []}
        self.megabytes: list[float] = []
        self.tls = httpx2.create_ssl_context()

    def client(self) -> httpx2.AsyncClient:
        # One for each person: a shared pool spends its time searching for a free connection.
        api = self.server.api
        return httpx2.AsyncClient(base_url=api.base_url, headers=api.headers, timeout=130, verify=self.tls)

    async def timed(self, kind: str, request: object) -> dict:
        began = time.perf_counter()
        reply = (await request).raise_for_status().json()
        self.latency[kind].append((time.perf_counter() - began) * 1000)
        return reply

    async def person(self, watches: bool) -> None:
        await asyncio.sleep(random.uniform(0, CALLS * CALL_SECONDS))
        async with self.client() as api:
            while time.monotonic() < self.end_at:
                run = await self.timed("start", api.post(f"plans/{self.plan}/runs/", json={}))
                self.latest.append(run["id"])
                whole = await (self.watch(run["id"]) if watches else self.wait(api, run["id"]))
                self.tally["completed" if whole else "lost"] += 1

    async def wait(self, api: httpx2.AsyncClient, run_id: str) -> bool:
        run = (await api.get(f"runs/{run_id}/", params={"wait": 120})).raise_for_status().json()
        return (run["status"], run["output"]) == ("completed", "Done.")

    async def watch(self, run_id: str) -> bool:
        url, events = f"ws://127.0.0.1:{self.server.port}/ws/runs/{run_id}/", []
        async with connect(url, additional_headers=self.server.api.headers.items(), proxy=None) as socket:
            while not events or events[-1]["type"] not in ("plan.completed", "plan.failed"):
                events.append(json.loads(await asyncio.wait_for(socket.recv(), 120)))
        in_order = [event["seq"] for event in events] == list(range(1, len(events) + 1))
        return in_order and events[-1]["type"] == "plan.completed"

    async def bystander(self) -> None:
        async with self.client() as api:
            while time.monotonic() < self.end_at:
                await asyncio.sleep(0.1)
                if self.latest:
                    await self.timed("read", api.get(f"runs/{random.choice(self.latest)}/"))
                self.megabytes.append(megabytes(self.server))

    async def run(self, runs: int, viewers: int) -> None:
        await asyncio.gather(self.bystander(), *(self.person(place < viewers) for place in range(runs)))


def megabytes(server: Server) -> float:
    process = psutil.Process(server.process.pid)
    return sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / 1e6


def measure(runs: int, viewers: int, seconds: float) -> tuple[dict, list[str]]:
    calls = Counter()

    def slowly(_: object) -> str:
        calls["made"] += 1
        time.sleep(CALL_SECONDS)
        return "Done."

    with FakeModel() as model, tempfile.TemporaryDirectory() as home, closing(Server(home, **model.env)) as server:
        model.requests, model.otherwise, report = deque(maxlen=1), slowly, {}
        for start in ("first start, s", "later start, s"):
            if server.processes:
                server.stop()
            began = time.perf_counter()
            server.start()
            report[start] = round(time.perf_counter() - began, 1)
        report["idle, MB"] = round(megabytes(server))
        load, began = Load(server, seconds), time.perf_counter()
        asyncio.run(load.run(runs, viewers))
        elapsed, log = time.perf_counter() - began, server.log()
        report["server CPU, % of a core"] = round(
            100 * sum(psutil.Process(server.process.pid).cpu_times()[:2]) / elapsed
        )
    quarter = len(load.megabytes) // 4
    early, late = median(load.megabytes[quarter : 2 * quarter]), median(load.megabytes[-quarter:])
    p95 = {kind: quantiles(each, n=20)[-1] for kind, each in load.latency.items()}
    report |= {**load.tally, "model calls": calls["made"], "model calls a second": round(calls["made"] / elapsed)}
    report |= {f"{kind}, median and p95 ms": [round(median(load.latency[kind])), round(p95[kind])] for kind in p95}
    report |= {"peak, MB": round(max(load.megabytes)), "second and last quarter, MB": [round(early), round(late)]}
    faults = {
        "a run was lost": load.tally["lost"],
        "a model call was lost or repeated": calls["made"] != load.tally.total() * CALLS,
        f"the server logged: {log[-2000:]}": " ERROR " in log,
        f"p95 is over {P95_MS} ms": max(p95.values()) > P95_MS,
        "it takes too much memory": report["idle, MB"] > IDLE_MB or report["peak, MB"] > LOADED_MB,
        "memory grows": seconds >= 600 and late > early * GROWTH,
    }
    return report, [fault for fault, holds in faults.items() if holds]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--viewers", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=60)
    report, faults = measure(**vars(parser.parse_args()))
    print("\n".join(f"{name}: {value}" for name, value in report.items()))
    raise SystemExit("Failed: " + "; ".join(faults) if faults else 0)
