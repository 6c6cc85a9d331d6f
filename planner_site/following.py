"""Staying with a draft or a run until there is something to tell."""

import math
import time
from collections.abc import Callable
from threading import Event as Flag

from execution.models import Run
from execution.waiting import wait_for_plan, wait_for_run
from plans.heartbeat import release_connection
from plans.models import Event, Plan

BEAT = 0.25


def follow_plan(plan: Plan, seconds: float = math.inf, stop: Flag | None = None) -> Plan:
    deadline, stop = time.monotonic() + seconds, stop or Flag()
    while plan.status == Plan.Status.DRAFTING and time.monotonic() < deadline and not stop.is_set():
        plan = wait_for_plan(plan, 1)
    return plan


def follow_run(
    run: Run,
    tell: Callable[[Event], None] | None = None,
    seconds: float = math.inf,
    stop: Flag | None = None,
    *,
    after: int = 0,
    past_people: bool = False,
) -> Run:
    """Pass on each event until the run ends or needs a person. Unlike `wait_for_run`, this sits out timers."""
    deadline, stop = time.monotonic() + seconds, stop or Flag()
    while True:
        run = wait_for_run(run, max(0, min(BEAT, deadline - time.monotonic())))
        if tell and run.last_seq > after:
            for event in Event.objects.filter(run_id=run.pk, seq__range=(after + 1, run.last_seq)).order_by("seq"):
                tell(event)
            after = run.last_seq
        if run.status in Run.ENDED or time.monotonic() >= deadline or stop.is_set():
            return run
        if run.status not in Run.BUSY:
            if not past_people and (run.status == Run.Status.PAUSED or run.approvals.filter(decided_at=None).exists()):
                return run
            release_connection()
            stop.wait(BEAT)
