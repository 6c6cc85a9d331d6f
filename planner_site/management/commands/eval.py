"""Measure the model on goals with known answers or plans. Nothing is run that writes outside its own folder."""

from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from django.utils import timezone
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from execution.evaluation import Item, evaluate, read_items, teach
from planner_site.management.arguments import add_namespace
from planner_site.management.base import PlannerCommand
from planner_site.server.local import working
from plans.errors import Invalid
from plans.llm.client import configured
from plans.llm.errors import NO_MODEL
from plans.models import Namespace
from plans.money import usd


class Command(PlannerCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="JSON Lines: question, with gold (the answer) or plan.")
        parser.add_argument("--limit", type=int, help="Take only the first so many items.")
        parser.add_argument("--examples", type=Path, help="Items whose plans the planner may learn from.")
        parser.add_argument("--tools", help="Confine plans to these tools, separated by commas.")
        parser.add_argument("--replans", type=int, default=0, choices=range(21), metavar="N", help="Replans a run.")
        add_namespace(parser, "Use this namespace's tools, budgets and past plans, instead of a new namespace.")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["limit"] is not None and options["limit"] < 1:
            raise Invalid("--limit is 1 or more.")
        items = _read(options["file"])[: options["limit"]]
        examples = _read(options["examples"]) if options["examples"] else []
        if not configured():
            raise Invalid(NO_MODEL)
        if options["namespace"]:
            namespace = self.by.namespace(options["namespace"])
        else:
            namespace = Namespace.objects.create(name=f"eval-{timezone.now():%Y%m%d-%H%M%S-%f}"[:-3])
        taught = teach(namespace, examples, items, by=self.by) if examples else 0
        tools = options["tools"] and options["tools"].replace(",", " ").split()
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with working(), Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
            bars = {stage: progress.add_task(stage, total=len(items)) for stage in ("drafting", "running")}
            report = evaluate(
                namespace,
                items,
                by=self.by,
                tools=tools,
                replans=options["replans"],
                advance=lambda stage: progress.advance(bars[stage]),
            )
        self.report(report | {"examples": taught}, _show)


def _read(path: Path) -> list[Item]:
    try:
        return read_items(path.read_bytes())
    except OSError as error:
        raise Invalid(f"{path} can't be read: {error.strerror}.") from None


def _show(report: dict[str, Any]) -> str:
    shares = {"Valid plans": "valid", "Ran to the end": "ran", "Right": "right"}
    rows = {
        "Model": report["model"],
        "Items": report["items"],
        **{label: f"{report[name]} ({report[name] / report['items']:.0%})" for label, name in shares.items()},
        "Calls": report["calls"],
        "Tokens": f"{report['tokens']:,}",
        "Cost": "unpriced" if report["cost"] is None else usd(report["cost"]),
        "Plans are in": report["namespace"],
    }
    # A server that went down halfway must not pass for a weak model.
    errors = Counter(each["error"] for each in report["results"] if each["error"])
    commonest = [f"\n{count} × {error}" for error, count in errors.most_common(3)]
    return "\n".join([*(f"{label:<16}{value}" for label, value in rows.items()), *commonest])
