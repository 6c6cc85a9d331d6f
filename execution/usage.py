"""What a namespace has spent, and how its runs have gone."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Avg, Count, F, Max, QuerySet, Sum
from django.utils import timezone

from execution.models import Run, StepRun
from plans.errors import Invalid
from plans.format.problems import Problem
from plans.format.tooling import WAITING_TOOLS
from plans.models import Charge, Namespace, Plan

MOST_DAYS = 366
#: The slowest steps are sought among this many of the latest runs.
SAMPLED_RUNS = 500
_TOTALS = {"cost": Sum("cost", default=Decimal(0)), "tokens": Sum("tokens", default=0), "calls": Count("*")}


@dataclass(frozen=True)
class Usage:
    """The last `days` days, today included, in the server's time zone. Spend is settled model calls, drafting too."""

    namespace: Namespace
    days: int = 30

    def __post_init__(self) -> None:
        if not 1 <= self.days <= MOST_DAYS:
            raise Invalid(Problem(f"Usage covers 1 to {MOST_DAYS} days.", field="days"))

    @property
    def dates(self) -> list[date]:
        today = timezone.localdate()
        return [today - timedelta(days=back) for back in reversed(range(self.days))]

    def by_day(self) -> list[dict[str, Any]]:
        """Every day, with or without spend."""
        # A range of the index for each day: grouping by local date would call Python for every row on SQLite.
        return [{"day": day, **self._charges(day).aggregate(**_TOTALS)} for day in self.dates]

    def by_model(self) -> list[dict[str, Any]]:
        rows = self._charges().values("model").annotate(**_TOTALS).order_by("-cost", "-tokens")
        return [dict(row) for row in rows]

    def by_plan(self, most: int = 10) -> list[dict[str, Any]]:
        return _with_goals(self._charges().values("plan_id").annotate(**_TOTALS).order_by("-cost", "-tokens")[:most])

    def ledger(self) -> list[dict[str, Any]]:
        """Spend by day, plan and model together, for export."""
        return _with_goals(
            {"day": day, **row}
            for day in self.dates
            for row in self._charges(day).values("plan_id", "model").annotate(**_TOTALS).order_by("-cost")
        )

    def unpriced_calls(self) -> int:
        return self._charges().filter(priced=False).count()

    def outcomes(self) -> dict[str, Any]:
        """How many runs have each status, and the share that completed of those that completed or failed."""
        # Naming the statuses lets the count come from the index alone.
        counted = self._runs().filter(status__in=Run.Status.values).values_list("status").annotate(runs=Count("*"))
        runs = dict.fromkeys(Run.Status.values, 0) | dict(counted)
        judged = runs["completed"] + runs["failed"]
        return {"runs": runs, "success_rate": runs["completed"] / judged if judged else None}

    def slowest_steps(self, most: int = 10) -> list[dict[str, Any]]:
        latest = list(self._runs().order_by("-created_at").values_list("pk", flat=True)[:SAMPLED_RUNS])
        steps = StepRun.objects.filter(run_id__in=latest, status="completed", started_at__isnull=False)
        steps = steps.filter(args__isnull=False).exclude(tool__in=WAITING_TOOLS)
        took = F("finished_at") - F("started_at")
        rows = steps.values("step", "tool", plan_id=F("run__plan_id"))
        slowest = rows.annotate(mean=Avg(took), longest=Max(took), calls=Count("*")).order_by("-mean")[:most]
        return _with_goals(
            {**row, "mean": row["mean"].total_seconds(), "longest": row["longest"].total_seconds()} for row in slowest
        )

    def _charges(self, day: date | None = None) -> QuerySet[Charge]:
        rows = Charge.objects.settled().filter(namespace=self.namespace, created_at__gte=_start(day or self.dates[0]))
        return rows.filter(created_at__lt=_start(day + timedelta(days=1))) if day else rows

    def _runs(self) -> QuerySet[Run]:
        return self.namespace.runs.filter(created_at__gte=_start(self.dates[0]))


def _start(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))


def _with_goals(found: Any) -> list[dict[str, Any]]:
    """The ledger outlives plans, so a goal may be None."""
    rows = list(found)
    plans = Plan.objects.only("goal").in_bulk({row["plan_id"] for row in rows} - {None})
    return [row | {"goal": plan.goal if (plan := plans.get(row["plan_id"])) else None} for row in rows]
