"""The five engine workloads as plans, and the tools that they call."""

import time
from typing import Any

from plans.tools import Effect, tool


@tool(effect=Effect.READ)
def work(values: list[int], seconds: float = 0) -> int:
    """Sleep, then add one to the sum of the values."""
    if seconds:
        time.sleep(seconds)
    return sum(values) + 1


@tool(effect=Effect.READ)
def compute(rounds: int) -> int:
    """Keep the interpreter busy."""
    return sum(number * number for number in range(rounds)) % 1000


def lanes(sleeps: list[list[float]], head: bool = False) -> tuple[dict[str, Any], int]:
    """A plan of parallel chains, joined if there are several, and the output that it must give."""
    steps, ends = [{"id": "head", "tool": "work", "args": {"values": [-1]}}] if head else [], []
    for lane, chain in enumerate(sleeps):
        last = "{{ head }}" if head else 0
        for place, seconds in enumerate(chain):
            steps.append({"id": f"s{lane}_{place}", "tool": "work", "args": {"values": [last], "seconds": seconds}})
            last = f"{{{{ s{lane}_{place} }}}}"
        ends.append(last)
    if len(ends) > 1:
        steps.append({"id": "join", "tool": "work", "args": {"values": ends}})
    spec = {"goal": "A benchmark", "steps": steps, "output": f"{{{{ {steps[-1]['id']} }}}}", "max_parallel": 256}
    return spec, len(steps) - head


#: name: ((plan, its output), runs started at once)
WORKLOADS = {
    "chain200": (lanes([[0] * 200]), 1),
    "chain2000": (lanes([[0] * 2000]), 1),
    "fan200": (lanes([[0.1]] * 200), 1),
    "skew": (lanes([[0.4 if lane == place else 0.02 for place in range(4)] for lane in range(4)]), 1),
    "many": (lanes([[0]] * 3, head=True), 200),
}
