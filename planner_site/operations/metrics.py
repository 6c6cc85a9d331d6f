"""/metrics, for Prometheus. Every figure is read from the database, so any one web process speaks for them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import product
from typing import Any

from django.db.models import Avg, Count, F, Min, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework.exceptions import AuthenticationFailed

from execution.models import Approval, Delivery, Run, ScheduledPlan, Worker
from planner_site.api.guards import bearer
from plans.models import Namespace, Role
from plans.views.kit import actor_of


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """The figures of the namespaces in which the caller is an admin."""
    authorization = request.headers.get("Authorization", "")
    try:
        actor = actor_of(request) if request.user.is_authenticated and not authorization else bearer(authorization)
    except AuthenticationFailed as error:
        return HttpResponse(str(error), "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    mine = Namespace.objects.filter(pk__in=[pk for pk, role in actor.roles.items() if role == Role.ADMIN])
    if not (names := dict(mine.values_list("pk", "name"))):
        return HttpResponse("Metrics take the role admin.", "text/plain", status=403)
    return HttpResponse(generate_latest(Figures(names)), CONTENT_TYPE_PLAIN_0_0_4)


@dataclass
class Figures:
    #: The names of the namespaces to report on, by id.
    namespaces: dict[int, str]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, runs, count = timezone.now(), Run.objects.all(), Count("*")
        yield GaugeMetricFamily("planner_workers", "Workers that are alive.", Worker.objects.alive().count())
        yield self.gauge("runs", "Stored runs.", runs, count, "status", Run.Status.values)
        due = runs.filter(due_at__lte=now)
        yield self.gauge("run_delay_seconds", "How long a due run has lacked a worker.", due, now - Min("due_at"))

        recent = runs.filter(created_at__gte=now - timedelta(hours=1))
        yield self.gauge("recent_runs", "Runs begun in the last hour.", recent, count, "status", Run.Status.values)
        yield self.gauge("recent_cost_usd", "What the recent runs have spent.", recent, Sum("cost"))
        yield self.gauge("recent_tokens", "Tokens that the recent runs have used.", recent, Sum("tokens"))
        ended, length = recent.filter(finished_at__isnull=False), Avg(F("finished_at") - F("started_at"))
        yield self.gauge("recent_run_seconds", "The mean length of the recent runs that have ended.", ended, length)

        waiting = Approval.objects.filter(decided_at=None)
        yield self.gauge("open_approvals", "What waits for a person.", waiting, count, "kind", Approval.Kind.values)
        yield self.gauge("approval_age_seconds", "The oldest open approval's age.", waiting, now - Min("created_at"))

        schedules = ScheduledPlan.objects.filter(next_run_at__isnull=False)
        yield self.gauge("schedules", "Schedules that have a next time.", schedules, count)
        overdue = schedules.filter(next_run_at__lte=now)
        yield self.gauge("schedule_delay_seconds", "How overdue a schedule is.", overdue, now - Min("next_run_at"))

        deliveries = Delivery.objects.annotate(namespace_id=F("webhook__namespace_id"))
        yield self.gauge(
            "webhook_deliveries", "Stored deliveries.", deliveries, count, "status", Delivery.Status.values
        )

    def gauge(
        self, name: str, help: str, rows: QuerySet[Any], figure: Any, label: str = "", values: Sequence[str] = ()
    ) -> GaugeMetricFamily:
        """One figure for each namespace and value of the label; zero where there are no rows, so alerts can clear."""
        labels, choices = ([label], [values]) if label else ([], [])
        grouped = rows.filter(namespace_id__in=self.namespaces).values_list("namespace_id", *labels).annotate(x=figure)
        found = {row[:-1]: row[-1] for row in grouped}
        family = GaugeMetricFamily(f"planner_{name}", help, labels=["namespace", *labels])
        for (namespace_id, namespace), rest in product(self.namespaces.items(), product(*choices)):
            value = found.get((namespace_id, *rest)) or 0
            number = value.total_seconds() if isinstance(value, timedelta) else float(value)
            family.add_metric([namespace, *rest], number)
        return family
