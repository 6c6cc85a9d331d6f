"""The usage page and its export."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from execution.usage import SAMPLED_RUNS, Usage
from execution.views.home import budgets_of
from plans.views.kit import PageRequest, page
from plans.views.spreadsheets import csv_response

PERIODS = {"7": 7, "30": 30, "90": 90}


@page
def usage(request: PageRequest) -> HttpResponse:
    report = _report(request)
    days = report.by_day()
    totals = {name: sum(day[name] for day in days) for name in ("cost", "tokens", "calls")}
    measure = "cost" if totals["cost"] else "tokens"  # A local model costs nothing, and its use still shows.
    outcomes = report.outcomes()
    context = {
        "report": report,
        "periods": PERIODS.values(),
        "totals": totals,
        "measure": measure,
        "peak": max(day[measure] for day in days),
        "days": _columns(days, measure),
        "plans": report.by_plan(),
        "models": report.by_model(),
        "unpriced": report.unpriced_calls(),
        "runs": {status: count for status, count in outcomes["runs"].items() if count},
        "run_count": sum(outcomes["runs"].values()),
        "success": "–" if outcomes["success_rate"] is None else f"{outcomes['success_rate']:.1%}",
        "slowest": report.slowest_steps(),
        "sampled": SAMPLED_RUNS,
        "budgets": budgets_of(request.namespace),
    }
    return render(request, "usage.html", context)


@page
def export(request: PageRequest) -> HttpResponse:
    columns = ["day", "plan_id", "goal", "model", "calls", "tokens", "cost"]
    return csv_response("usage.csv", columns, ([row[name] for name in columns] for row in _report(request).ledger()))


def _report(request: PageRequest) -> Usage:
    return Usage(request.namespace, PERIODS.get(request.GET.get("days", ""), 30))


def _columns(days: list[dict[str, Any]], measure: str) -> list[dict[str, Any]]:
    """Each day with its column's place in the chart, in percent."""
    peak, slot = max(day[measure] for day in days) or 1, 100 / len(days)
    heights = [max(float(100 * day[measure] / peak), 0.6) for day in days]
    return [
        day
        | {
            "x": f"{slot * (at + 0.15):.2f}%",
            "width": f"{slot * 0.7:.2f}%",
            "y": f"{100 - up:.2f}%",
            "up": f"{up:.2f}%",
        }
        for at, (day, up) in enumerate(zip(days, heights, strict=True))
    ]
