"""Put a backup in place, with the server stopped."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from execution.models import Run
from execution.runs import pause_run
from planner_site.database import prepare_database
from planner_site.management.base import PlannerCommand
from planner_site.operations.backups import restore
from plans.errors import Invalid


class Command(PlannerCommand):
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", type=Path, help="A file made by `planner backup`.")
        parser.add_argument("--force", action="store_true", help="Replace the data that is here.")
        parser.add_argument("--pause", action="store_true", help="Pause the runs that hadn't ended at the backup.")

    def handle(self, *, source: Path, force: bool, pause: bool, **_: Any) -> None:
        try:
            restored = restore(source, overwrite=force)
        except OSError as error:
            raise Invalid(f"{source} can't be restored: {error}") from None
        prepare_database()
        unfinished = list(Run.objects.filter(status__in=[*Run.BUSY, Run.Status.WAITING]))
        if pause:
            for run in unfinished:
                pause_run(run, by=self.by)
        result = {
            "taken_at": restored.taken_at,
            "set_aside": restored.set_aside and str(restored.set_aside),
            "unfinished_runs": len(unfinished),
            "paused": pause,
        }
        self.report(result, _show)


def _show(result: dict[str, Any]) -> str:
    lines = [f"Restored the backup of {result['taken_at']}."]
    if result["set_aside"]:
        lines.append(f"What was in the data folder is now in {result['set_aside']}.")
    if (count := result["unfinished_runs"]) and result["paused"]:
        lines.append(f"Unfinished runs, now paused: {count}.")
    elif count:
        lines.append(
            f"Unfinished runs: {count}. They go on when a worker starts, and would repeat any step that ran after "
            "the backup was taken. To look at them first, restore with --pause."
        )
    return "\n".join(lines)
