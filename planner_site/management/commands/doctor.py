"""Check the database, broker, workers, files, tools, mail and model."""

import sys
from dataclasses import asdict
from typing import Any

from planner_site.management.base import PlannerCommand
from planner_site.operations import checks


class Command(PlannerCommand):
    needs_database = False  # It reports on the database, and so must not mend it.

    def handle(self, **_: Any) -> None:
        found = {"database": checks.database(), "broker": checks.broker()}
        found |= {"files": checks.files(), "tools": checks.tools(), "mail": checks.mail()}
        if found["database"].status == "ok":
            found |= {"workers": checks.workers(), "schedules": checks.schedules(), "secrets": checks.secrets()}
            if found["secrets"].status == "ok":
                found["model"] = checks.model()
        ok = all(finding.status != "failed" for finding in found.values())
        self.report({"ok": ok, "checks": [{"name": name, **asdict(each)} for name, each in found.items()]}, _show)
        if not ok:
            sys.exit(1)


def _show(result: dict[str, Any]) -> str:
    return "\n".join(
        f"{each['status']:9}{each['name']:11}{' '.join(each['detail'].split())}" for each in result["checks"]
    )
