"""Staying with a run until there is something to tell."""

import math
import time
from collections.abc import Callable
from threading import Event as Flag

from django.db.models import QuerySet

from execution.models import Run
from execution.waiting import wait_for_run
from plans.models import Event


def follow_run(
    run: Run,
    tell: Callable[[QuerySet[Event]], None] | None = None,
    seconds: float = math.inf,
    stop: Flag | None = None,
    *,
    after: int = 0,
    past_people: bool = False,
) -> Run:
    """Pass on the new events until the run ends or needs a person. Unlike `wait_for_run`, this sits out timers."""
    deadline, stop = time.monotonic() + seconds, stop or Flag()
    run = wait_for_run(run, 0)
    while True:
        if tell and run.last_seq > after:
            tell(Event.objects.filter(run_id=run.pk, seq__range=(after + 1, run.last_seq)).order_by("seq"))
        after, left = run.last_seq, deadline - time.monotonic()
        if run.status in Run.ENDED or left <= 0 or stop.is_set() or (not past_people and _needs_a_person(run)):
            return run
        if run.status in Run.BUSY:
            # Events are gathered for a moment: a busy run commits thousands of times a second.
            run = wait_for_run(run, min(left, 0.1) if tell else left, stop)
        if run.last_seq == after:
            run = wait_for_run(run, deadline - time.monotonic(), stop, after=after)


def _needs_a_person(run: Run) -> bool:
    return run.status == Run.Status.PAUSED or (run.status == Run.Status.WAITING and run.approvals.open().exists())
