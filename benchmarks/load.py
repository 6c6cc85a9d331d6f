"""Keep hundreds of runs in flight on slow model calls on the embedded server, and watch latency and memory.

Each run is a chain of model calls. Some runs are followed over a websocket and the others with `?wait=`; when
one ends, another takes its place. Meanwhile a bystander reads runs through the API. `--seconds 1200` is the soak.
"""

import argparse
import asyncio
import json
import multiprocessing
import random
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from statistics import median, quantiles
from typing import Any

import httpx2
import psutil
from websockets.asyncio.client import connect

from tests.fakes.model import FakeModel
from tests.live import Server

CALL_SECONDS = 2
P95_MS, IDLE_MB, LOADED_MB, GROWTH = 250, 200, 600, 1.1


def chain(calls: int) -> list[dict]:
    data = ["Begin.", *(f"{{{{ s{n} }}}}" for n in range(calls - 1))]
    return [{"id": f"s{n}", "tool": "llm", "args": {"task": "Go on.", "data": data[n]}} for n in range(calls)]


class Load:
    def __init__(self, server: Server, seconds: float, calls: int) -> None:
        self.server, self.plan = server, server.approved(*chain(calls), output=f"{{{{ s{calls - 1} }}}}")
        self.ramp = calls * CALL_SECONDS
        self.end_at, self.tally = time.monotonic() + seconds, Counter()
        self.latest: deque[str] = deque(maxlen=500)
        self.latency: dict[str, list[float]] = {"start": [], "read": []}
        self.durations: list[float] = []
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
        await asyncio.sleep(random.uniform(0, self.ramp))
        async with self.client() as api:
            while time.monotonic() < self.end_at:
                run = await self.timed("start", api.post(f"plans/{self.plan}/runs/", json={}))
                self.latest.append(run["id"])
                began = time.monotonic()
                whole = await (self.watch(run["id"]) if watches else self.wait(api, run["id"]))
                self.tally["completed" if whole else "lost"] += 1
                self.durations.append(time.monotonic() - began)

    async def wait(self, api: httpx2.AsyncClient, run_id: str) -> bool:
        for _ in range(10):
            run = (await api.get(f"runs/{run_id}/", params={"wait": 120})).raise_for_status().json()
            if run["finished_at"]:
                break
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


@contextmanager
def slow_model() -> Iterator[tuple[dict[str, str], Any]]:
    """Its settings and a count of its calls. It has a process of its own, so as not to slow the clients here."""
    calls, model = multiprocessing.Value("i"), FakeModel()

    def slowly(_: object) -> str:
        with calls.get_lock():
            calls.value += 1
        time.sleep(CALL_SECONDS)
        return "Done."

    model.requests, model.otherwise = deque(maxlen=1), slowly
    process = multiprocessing.get_context("fork").Process(target=model.serve_forever, daemon=True)
    process.start()
    try:
        yield model.env, calls
    finally:
        process.kill()


def measure(runs: int, viewers: int, seconds: float, length: int) -> tuple[dict, list[str]]:
    with slow_model() as (env, calls), tempfile.TemporaryDirectory() as home, closing(Server(home, **env)) as server:
        report = {}
        for start in ("first start, s", "later start, s"):
            if server.processes:
                server.stop()
            began = time.perf_counter()
            server.start()
            report[start] = round(time.perf_counter() - began, 1)
        report["idle, MB"] = round(megabytes(server))
        server.settled(server.run(*chain(1), output=1))  # The first call loads the model client.
        calls.value = 0
        load, began = Load(server, seconds, length), time.perf_counter()
        asyncio.run(load.run(runs, viewers))
        elapsed, log = time.perf_counter() - began, server.log()
        report["server CPU, % of a core"] = round(
            100 * sum(psutil.Process(server.process.pid).cpu_times()[:2]) / elapsed
        )
    quarter = len(load.megabytes) // 4
    early, late = median(load.megabytes[quarter : 2 * quarter]), median(load.megabytes[-quarter:])
    p95 = {kind: quantiles(each, n=20)[-1] for kind, each in load.latency.items()}
    report |= {**load.tally, "model calls": calls.value, "median run, s": round(median(load.durations), 1)}
    report |= {f"{kind}, median and p95 ms": [round(median(load.latency[kind])), round(p95[kind])] for kind in p95}
    report |= {"peak, MB": round(max(load.megabytes)), "second and last quarter, MB": [round(early), round(late)]}
    faults = {
        "a run was lost": load.tally["lost"],
        "a model call was lost or repeated": calls.value != load.tally.total() * length,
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
    parser.add_argument("--seconds", type=float, default=90)
    parser.add_argument("--length", type=int, default=15, help="Model calls in each run.")
    report, faults = measure(**vars(parser.parse_args()))
    print("\n".join(f"{name}: {value}" for name, value in report.items()))
    raise SystemExit("Failed: " + "; ".join(faults) if faults else 0)
