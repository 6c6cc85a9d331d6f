"""How fast the API, the MCP server and the commands are: `python -m benchmarks.interfaces [RUNS]`.

One real server holds 100,000 runs. Times are in milliseconds as the caller sees them: the median of several tries
for reads and for the usual plan, and one try for the large ones. A command's time includes starting Python.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import httpx2
import psutil

from tests.fakes.door import Door
from tests.live import ROOT, Server, eventually

WAITERS = 500
Stages = dict[str, Callable[[], Any]]


def _value(id: str, value: Any, **fields: Any) -> dict[str, Any]:
    return {"id": id, "tool": "value", "args": {"value": value}, **fields}


def _chains(steps: int, width: int) -> list[dict[str, Any]]:
    return [_value(f"s{n}", f"{{{{ s{n - width} }}}}" if n >= width else 1) for n in range(steps)]


_MEGABYTE = {"id": "s0", "tool": "execute_code", "args": {"code": "'x' * 1_000_000"}}
#: name: (steps, the output that they must give, tries)
PLANS = {
    "5 steps": (_chains(5, 1), 1, 3),
    "5,000 steps": (_chains(5000, 100), 1, 1),
    "10,000-item loop": (
        [_value("a", "{{ item }}", for_each=list(range(10_000))), _value("b", "{{ a[9999] }}")],
        9999,
        1,
    ),
    "5 outputs of 1 MB": ([_MEGABYTE, *_chains(5, 1)[1:], _value("end", 1, needs=["s4"])], 1, 1),
}


def timed(work: Callable[[], Any], tries: int = 1) -> float:
    took = []
    for _ in range(tries):
        began = time.perf_counter()
        work()
        took.append(1000 * (time.perf_counter() - began))
    return median(took)


def rpc(server: Server, name: str, **arguments: Any) -> httpx2.Request:
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    accept = {"Accept": "application/json, text/event-stream"}
    return server.api.build_request("POST", f"{server.url}/mcp", json=call, headers=accept)


def tool(server: Server, name: str, **arguments: Any) -> Any:
    return server.api.send(rpc(server, name, **arguments)).json()["result"]["structuredContent"]


def through_api(server: Server, spec: Any, made: dict[str, Any]) -> Stages:
    return {
        "create": lambda: server.post("plans/", spec=spec),
        "approve": lambda: server.post(f"plans/{made['create']['id']}/approve/", version=1),
        "run": lambda: server.post(f"plans/{made['create']['id']}/runs/?wait=100"),
        "read": lambda: server.get(f"runs/{made['run']['id']}/"),
    }


def through_mcp(server: Server, spec: Any, made: dict[str, Any]) -> Stages:
    return {
        "create": lambda: tool(server, "save_plan", spec=spec),
        "approve": lambda: tool(server, "decide_plan", plan_id=made["create"]["id"], version=1, decision="approve"),
        "run": lambda: tool(server, "execute_plan", plan_id=made["create"]["id"]),
        "read": lambda: tool(server, "get_run", run_id=made["run"]["id"]),
    }


def through_commands(server: Server, spec: Any, made: dict[str, Any]) -> Stages:
    def planner(*words: str, input: str = "") -> Any:
        return json.loads(server.planner(*words, "--json", input=input).stdout)

    return {
        "create": lambda: planner("import", "-", input=json.dumps(spec)),
        "approve": lambda: planner("approve", made["create"]["id"]),
        "run": lambda: planner("execute", made["create"]["id"]),
        "read": lambda: planner("status", made["run"]["id"]),
    }


def reads(server: Server) -> None:
    run = server.get("runs/", limit=1)["results"][0]
    names = {"RUN": run["id"], "PLAN": run["plan_id"]}
    paths = [
        "runs/RUN/",
        "runs/RUN/events/",
        "runs/",
        "runs/?status=failed",
        "runs/?plan=PLAN",
        "plans/PLAN/",
        "plans/",
    ]
    print(f"{'Read':<44}{'ms':>8}")
    for path in [*paths, "plans/?status=cancelled", "plans/?q=osaka", "approvals/", "charges/", "audit/", "usage/"]:
        url = path.replace("RUN", names["RUN"]).replace("PLAN", names["PLAN"])
        print(f"{f'GET {path}':<44}{timed(lambda url=url: server.get(url), 15):>8.1f}")
    for name, given in ("get_plan", {"plan_id": run["plan_id"]}), ("list_plans", {}), ("plan_history", {}):
        print(f"{f'MCP {name}':<44}{timed(lambda name=name, given=given: tool(server, name, **given), 15):>8.1f}")
    for words in ["status", run["plan_id"][:8]], ["list"]:
        print(f"{f'planner {words[0]}':<44}{timed(lambda words=words: server.planner(*words), 3):>8.0f}", flush=True)


def jobs(server: Server) -> None:
    print(f"\n{'Plan':<20}{'through':<10}{'create':>9}{'approve':>9}{'run':>9}{'read':>9}")
    for name, (steps, output, tries) in PLANS.items():
        for way, through in {"API": through_api, "MCP": through_mcp, "commands": through_commands}.items():
            made: dict[str, Any] = {}
            stages = through(server, {"goal": name, "steps": steps}, made)
            rows = [
                [timed(lambda m=made, s=stage: m.update({s[0]: s[1]()})) for stage in stages.items()]
                for _ in range(tries)
            ]
            if made["read"]["output"] != output:
                raise SystemExit(f"{name} through {way} gave {made['read']['output']}. {made['read']['error']}")
            print(
                f"{name:<20}{way:<10}{''.join(f'{median(each):>9.0f}' for each in zip(*rows, strict=True))}", flush=True
            )


async def crowd(server: Server, door: Door) -> None:
    """What it costs the server, and its other callers, when many wait for runs."""
    process, held = psutil.Process(server.process.pid), door.hold("slow")
    run = server.run(door.step("slow"))
    waits = [server.api.build_request("GET", f"runs/{run}/?wait=100"), rpc(server, "get_run", run_id=run, wait=True)]
    async with httpx2.AsyncClient(limits=httpx2.Limits(max_connections=None)) as client:
        pending = asyncio.gather(*map(client.send, waits * (WAITERS // 2)))
        await asyncio.to_thread(eventually, lambda: process.num_threads() > WAITERS)
        # A thread is made as its request arrives, so the first seconds are still spent on taking them all in.
        share = [await asyncio.to_thread(process.cpu_percent, 2) for _ in range(8)][-1]
        read = await asyncio.to_thread(timed, lambda: server.get(f"runs/{run}/"), 15)
        began = time.perf_counter()
        held.set()
        answered = sum("slow answered" in reply.text for reply in await pending)
    print(f"\nWhile {WAITERS} callers wait, the server uses {share:.0f}% of a core and a read takes {read:.1f} ms.")
    print(f"{answered} had the result {time.perf_counter() - began:.1f} s after the run's last step was let go.")


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Door() as door, Server(home) as server:
        subprocess.run([sys.executable, "-m", "benchmarks.seed", *sys.argv[1:]], env=server.env, cwd=ROOT, check=True)
        reads(server)
        jobs(server)
        asyncio.run(crowd(server, door))


if __name__ == "__main__":
    main()
