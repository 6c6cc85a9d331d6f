"""Reading and steering runs."""

from functools import partial
from typing import Any

from rest_framework import serializers as fields
from rest_framework.decorators import action
from rest_framework.utils.urls import replace_query_param

from execution import repairs, reruns, runs
from execution.models import Run
from planner_site.api.base import Body, Choice, Query, Resource, Waiting, operation
from planner_site.api.idempotency import once
from planner_site.api.paging import MOST, InNamespace, Page, Paged, page, whole
from planner_site.presenters.library import FileData, present_file
from planner_site.presenters.runs import (
    RUNS,
    EventData,
    RunData,
    RunSummary,
    StepData,
    present_event,
    present_step,
    summarise_run,
)
from plans.files import run_files
from plans.models import Event, Plan


class RunFilter(InNamespace):
    plan = fields.CharField(required=False)
    status = Choice(Run.Status.values, required=False)


class After(Query):
    after = fields.IntegerField(min_value=0, max_value=2**31 - 1, default=0, help_text="The last `seq` that you have.")
    limit = fields.IntegerField(min_value=1, default=MOST, help_text=f"The size of a page, cut to {MOST:,}.")


class Confirming(Body):
    confirm = fields.BooleanField(default=False, help_text="Go ahead although writes will be made again.")


class FailedStep(Confirming):
    step = fields.CharField()


class Replan(Body):
    step = fields.CharField(default="", allow_blank=True, help_text="The step that failed.")
    reason = fields.CharField(default="", allow_blank=True, max_length=10_000)


class FromStep(Query):
    step = fields.CharField(default=None, help_text="Start from this step and reuse the results before it.")


class Rerun(Confirming, FromStep):
    pass


class Reading(Waiting):
    steps = fields.BooleanField(default=True, help_text="False leaves `steps` empty, to poll a large run cheaply.")


class Runs(Resource):
    rows = RUNS

    @operation(query=RunFilter)
    def list(self, namespace: str = "", plan: str = "", status: str = "", **paging: Any) -> Page[RunSummary]:
        """List runs, the newest first."""
        rows = self.by.find(Plan.objects.all(), plan).runs.all() if plan else self.listed(namespace)
        rows = rows.filter(status=status) if status else rows
        light = rows.select_related(None).defer("stored_output", "inputs", "answer")
        return page(self.request, light, summarise_run, "-created_at", **paging)

    @operation(query=Reading)
    def retrieve(self, wait: float, steps: bool) -> RunData:
        """Read a run with its steps and what it waits for."""
        return self.settled(self.found(), wait, steps)

    @action(["GET"], detail=True)
    @operation(query=After)
    def events(self, after: int, limit: int) -> Page[EventData]:
        """Replay a run's events, in order."""
        limit = min(limit, MOST)
        found = list(Event.objects.filter(run_id=self.found().pk, seq__gt=after).order_by("seq")[: limit + 1])
        results = [present_event(event) for event in found[:limit]]
        if len(found) <= limit:
            return whole(results)
        following = replace_query_param(self.request.build_absolute_uri(), "after", results[-1]["seq"])
        return {"results": results, "next": following}

    @action(["GET"], detail=True)
    @operation(query=Paged)
    def files(self, **paging: Any) -> Page[FileData]:
        """List the files that a run wrote."""
        return page(self.request, run_files(self.found().pk), present_file, "path", **paging)

    @action(["POST"], detail=True)
    @operation(query=Waiting)
    def cancel(self, wait: float) -> RunData:
        """Cancel a run. Steps in flight end first, and their results are kept."""
        return self.settled(runs.cancel_run(self.found(), by=self.by), wait)

    @action(["POST"], detail=True)
    @operation(query=Waiting)
    def pause(self, wait: float) -> RunData:
        """Pause a run once its steps in flight end."""
        return self.settled(runs.pause_run(self.found(), by=self.by), wait)

    @action(["POST"], detail=True)
    @operation(query=Waiting)
    def resume(self, wait: float) -> RunData:
        """Resume a paused run."""
        return self.settled(runs.resume_run(self.found(), by=self.by), wait)

    @action(["POST"], detail=True)
    @operation(body=FailedStep, query=Waiting)
    def retry(self, step: str, confirm: bool, wait: float) -> RunData:
        """Try a failed step again."""
        return self.settled(repairs.retry_step(self.found(), step, by=self.by, confirm=confirm), wait)

    @action(["POST"], detail=True)
    @operation(body=FailedStep, query=Waiting)
    def skip(self, step: str, confirm: bool, wait: float) -> RunData:
        """Go on without a failed step."""
        return self.settled(repairs.skip_step(self.found(), step, by=self.by, confirm=confirm), wait)

    @action(["POST"], detail=True)
    @operation(body=Replan, query=Waiting)
    def replan(self, step: str, reason: str, wait: float) -> RunData:
        """Ask the model for another way to finish. Finished steps are kept."""
        return self.settled(repairs.request_replan(self.found(), by=self.by, reason=reason, step_id=step), wait)

    @action(["GET"], detail=True, url_path="repeated-writes")
    @operation(query=FromStep)
    def repeated_writes(self, step: str | None) -> Page[StepData]:
        """List the writes that a re-run would make again."""
        return whole([present_step(each) for each in reruns.repeated_writes(self.found(), step)])

    @action(["POST"], detail=True)
    @operation(body=Rerun, query=Waiting, status=201, idempotent=True)
    def rerun(self, step: str | None, confirm: bool, wait: float) -> RunData:
        """Start a new run from this one. If it would repeat writes, it is refused with their list until confirmed."""
        make = partial(reruns.rerun, self.found(), by=self.by, step_id=step, confirm=confirm)
        return self.settled(once(self.request, RUNS, make), wait)
