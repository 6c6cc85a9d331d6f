"""How fast the pages are: `python -m benchmarks.pages [RUNS]`, on a real server with 100,000 runs stored.

Pages are timed over HTTP (the median of five). Live figures come from Chromium: an event's delay runs from the
moment the engine made it, before its commit, to its line being in the page's feed.
"""

import sys
import tempfile
import time
from statistics import median, quantiles
from typing import Any

import httpx2
from playwright.sync_api import Browser

from tests.browser.driving import add_people, chromium, window
from tests.fakes.door import Door
from tests.live import Server

PAGES = [
    "/",
    "/plans/",
    "/plans/?q=osaka+stock",
    "/runs/",
    "/runs/?status=failed&page=50",
    "/runs/?q=report",
    "/runs/?q=osaka+stock",
    "/runs/?q=nothing",
    "/runs/?mine=1",
    "/approvals/",
    "/audit/",
    "/audit/?kind=people",
    "/audit/?q=nothing",
    "/usage/",
]
GATE = {"id": "go", "tool": "value", "args": {"value": 1}, "approval": True}
_WATCH = """() => {
  Object.assign(window, { delays: [], longest: 0 });
  new MutationObserver((changes) => {
    for (const line of changes.flatMap((change) => [...change.addedNodes]))
      delays.push(Date.now() - new Date(line.firstElementChild.dateTime));
  }).observe(document.getElementById("feed"), { childList: true });
  new PerformanceObserver((tasks) => (longest = Math.max(longest, ...tasks.getEntries().map((task) => task.duration))))
    .observe({ type: "longtask" });
}"""


def fetched(server: Server, path: str, label: str = "") -> None:
    with httpx2.Client(base_url=server.url, cookies={"sessionid": server.sessions["root"]}, timeout=60) as client:
        replies = [client.get(path).raise_for_status() for _ in range(5)]
    took = 1000 * median(reply.elapsed.total_seconds() for reply in replies)
    print(f"{label or path:<40}{took:>8.0f}{len(replies[0].content) / 1000:>8.0f}", flush=True)


def watched(browser: Browser, server: Server, label: str, steps: list[dict[str, Any]]) -> str:
    """Open a run's page while it waits at a gate, let it go, and report on the page as it follows."""
    run = server.settled(server.run(GATE, *steps, output="{{ go }}"))["id"]
    page = window(browser, server, "root")
    page.goto(f"/runs/{run}/")
    page.wait_for_selector("#connection[data-state=live]", state="attached")
    page.evaluate(_WATCH)
    began = time.perf_counter()
    page.get_by_role("button", name="Approve", exact=True).click()
    page.wait_for_selector("#run[data-status=completed]", timeout=100_000)
    took, (delays, longest) = time.perf_counter() - began, page.evaluate("[delays, longest]")
    page.context.close()
    print(
        f"{label:<40}{took:>8.1f}{median(delays):>8.0f}{quantiles(delays, n=20)[-1]:>8.0f}{longest:>8.0f}", flush=True
    )
    return run


def lanes(door: Door, count: int, length: int) -> list[dict[str, Any]]:
    return [
        door.step(f"s{lane}_{at}", needs=[f"s{lane}_{at - 1}" if at else "go"])
        for lane in range(count)
        for at in range(length)
    ]


def loop(items: int, value: Any) -> list[dict[str, Any]]:
    return [{"id": "each", "tool": "value", "args": {"value": value}, "for_each": [0] * items, "needs": ["go"]}]


def main(runs: int = 100_000) -> None:
    with tempfile.TemporaryDirectory() as home:
        server = Server(home)
        server.planner("migrate")
        server.planner("shell", "-c", f"from benchmarks.seed import seed; seed({runs})")
        with server, Door(delay=lambda name: 0.1) as door, chromium() as browser:
            add_people(server)
            print(f"{f'With {runs:,} runs stored':<40}{'ms':>8}{'kB':>8}")
            for path in PAGES:
                fetched(server, path)
            print(
                f"\n{'Live; event delay and longest freeze, ms':<40}{'run, s':>8}{'median':>8}{'95%':>8}{'freeze':>8}"
            )
            watched(browser, server, "30 steps in a row, 0.1 s each", lanes(door, 1, 30))
            wide = watched(browser, server, "1,000 steps in 20 lanes, 0.1 s each", lanes(door, 20, 50))
            looped = watched(browser, server, "A loop of 10,000 items", loop(10_000, 1))
            large = watched(browser, server, "Nine outputs of 1 MB", loop(9, "word " * 200_000))
            print(f"\n{'Those runs, ended':<40}{'ms':>8}{'kB':>8}")
            fetched(server, f"/runs/{wide}/", "1,000 steps")
            fetched(server, f"/runs/{looped}/", "10,000 items")
            fetched(server, f"/runs/{large}/", "Nine outputs of 1 MB")
            fetched(server, f"/runs/{large}/step/?key=each[0]", "Opening one of those steps")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
