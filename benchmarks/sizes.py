"""The engine at a usual size and at ten times that, and with 10,000 runs waiting at gates."""

import threading
import time
from statistics import median

import psutil

from benchmarks.installation import installation


def value(id: str, template: object, **fields: object) -> dict:
    return {"id": id, "tool": "value", "args": {"value": template}, **fields}


def chain(first: dict, count: int) -> list[dict]:
    return [first, *(value(f"s{n}", f"{{{{ s{n - 1} }}}}") for n in range(1, count))]


#: name: (the larger size, its steps)
SHAPES = {
    "loop, items": (10_000, lambda n: [value("each", "{{ item }}", for_each=list(range(n)))]),
    "loop with a condition, items": (
        10_000,
        lambda n: [value("each", "{{ item }}", for_each=list(range(n)), when="{{ item }} % 2")],
    ),
    "loop of 3-step groups, items": (
        3_000,
        lambda n: [{"id": "each", "for_each": list(range(n)), "steps": chain(value("s0", "{{ item }}"), 3)}],
    ),
    "until, iterations": (
        2_000,
        lambda n: [
            {"id": "again", "steps": [value("a", 1)], "until": f"{{{{ index }}}} == {n - 1}", "max_iterations": n}
        ],
    ),
    "chain, steps": (5_000, lambda n: chain(value("s0", 1), n)),
    "independent steps": (5_000, lambda n: [value(f"s{place}", place) for place in range(n)]),
    "20 steps that pass on one output, bytes": (1_000_000, lambda n: chain(value("s0", "x" * n), 20)),
}


def main() -> None:
    with installation() as app:

        def milliseconds(plan: object) -> float:
            began = time.perf_counter()
            if (run := app.finish(app.start(plan))).status != "completed":
                raise SystemExit(f"The run is {run.status}: {run.error}")
            return (time.perf_counter() - began) * 1000

        print("| Plan | Size | ms | Ten times the size, ms |\n|---|---|---|---|")
        for name, (size, steps) in SHAPES.items():
            small, large = (milliseconds(app.approved({"goal": name, "steps": steps(n)})) for n in (size // 10, size))
            print(f"| {name} | {size // 10:,} | {small:,.0f} | {large:,.0f} |", flush=True)

        usual = app.approved({"goal": "A new run", "steps": chain(value("s0", 1), 10)})
        gated = app.approved({"goal": "It waits", "steps": [value("a", 1, approval=True)]})
        print("\n| Runs waiting at gates | A new 10-step run, ms | Threads | MB |\n|---|---|---|---|")
        for count in (0, 10_000):
            for run in [app.start(gated) for _ in range(count)]:
                app.finish(run)
            time.sleep(32)  # Idle tool threads end after 30 s.
            threads, took = threading.active_count(), median(milliseconds(usual) for _ in range(51))
            waiting, rss = gated.runs.filter(status="waiting").count(), psutil.Process().memory_info().rss
            print(f"| {waiting:,} | {took:.1f} | {threads} | {rss / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main()
