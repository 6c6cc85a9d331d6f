"""Time the analyze template on a long CSV file, from the upload to the stored report, in a real `planner serve`."""

import argparse
import csv
import random
import time
from datetime import date, timedelta
from io import StringIO
from tempfile import TemporaryDirectory
from threading import Event, Thread

import psutil

from tests.live import Server

REGIONS = ["North", "South", "East", "West"]


def sales(rows: int, german: bool) -> tuple[bytes, str]:
    """A table of eight columns, and the line that its report must hold."""
    pick, text, north = random.Random(1), StringIO(), 0
    writer = csv.writer(text, delimiter=";" if german else ",")
    writer.writerows([["\ufeffSales"], []] if german else [])
    writer.writerow(["order", "day", "region", "customer", "product", "units", "price", "amount"])
    for order in range(rows):
        day, region = date(2024, 1, 1) + timedelta(pick.randrange(1000)), pick.choice(REGIONS)
        units, cents = pick.randint(1, 50), pick.randint(100, 99_999)
        north += units * cents * (region == "North")
        money = [f"{each / 100:.2f}" for each in (cents, units * cents)]
        if german:
            money = [f"{float(each):,.2f} €".translate(str.maketrans(",.", ".,")) for each in money]
        names = f"Customer {pick.randrange(20_000)}", f"Product {pick.randrange(500)}"
        writer.writerow([order, f"{day:%d.%m.%Y}" if german else day, region, *names, units, *money])
    return text.getvalue().encode(), f"| North | {north / 100:,.2f}".removesuffix(".00")


def measure(data: bytes, expected: str) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak megabytes. The last two count the server and its sandbox processes."""
    with TemporaryDirectory() as home, Server(home) as server:
        plan = server.post("plans/", template="analyze")["id"]
        server.post(f"plans/{plan}/approve/", version=1)
        main, sizes, done = psutil.Process(server.process.pid), [], Event()

        def family() -> list[psutil.Process]:
            return [main, *main.children(recursive=True)]

        def sample() -> None:
            while not done.wait(0.02):
                sizes.append(sum(each.memory_info().rss for each in family()))

        def cpu() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in family())

        (sampler := Thread(target=sample, daemon=True)).start()
        began, used = time.perf_counter(), cpu()
        server.api.post("files/", files={"file": ("sales.csv", data)}).raise_for_status()
        run = server.settled(server.post(f"plans/{plan}/runs/", inputs={"path": "sales.csv"})["id"])
        figures = time.perf_counter() - began, cpu() - used, max(sizes) / 1e6
        done.set()
        sampler.join()
    if expected not in str(run["output"]):
        raise SystemExit(f"The report lacks {expected}: {run['error'] or run['output']}")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    print("| File | Rows | MB | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|---|")
    for name, german in [("Plain CSV", False), ("Title, semicolons, 1.234,50 €", True)]:
        data, expected = sales(rows, german)
        wall, cpu, peak = measure(data, expected)
        print(f"| {name} | {rows:,} | {len(data) / 1e6:.1f} | {wall:.1f} | {cpu:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
