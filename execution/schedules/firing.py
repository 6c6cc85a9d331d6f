"""Firing the schedules that are due. Any number of ticks may run at once: each slot is taken under a row lock."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import OperationalError, transaction
from django.db.models import prefetch_related_objects
from django.utils.timezone import now

from execution.models import Run, ScheduledPlan, Slot
from execution.runs import start_run
from execution.schedules.actions import announce, lock_schedule, require_manager, times_of
from execution.schedules.cron import latest_time
from plans.access import Actor
from plans.errors import Forbidden, Refusal
from plans.format.footprint import footprint
from plans.format.tooling import Effect
from plans.models import Plan, PlanVersion, Role
from plans.planning.drafting import draft_plan
from plans.review import approve_plan, lock_plan
from plans.tools.registry import tools_for

log = logging.getLogger(__name__)
Outcome = Slot.Outcome

#: A slot this late is still on time: a restart or a crowded minute must not cost a run.
GRACE = timedelta(minutes=5)
#: Schedules in one transaction: they share a commit, and on SQLite every other writer waits for it.
BATCH = 25


def fire_due() -> None:
    """Fire every schedule whose time has come, and take up the drafts that have become ready."""
    moment, stuck = now(), set[UUID]()
    while _fire_batch(moment, stuck):
        pass
    drafted = Slot.objects.filter(outcome=Outcome.DRAFTING).exclude(plan__status=Plan.Status.DRAFTING)
    for slot_id, schedule_id in list(drafted.values_list("pk", "schedule_id")):
        with _by_itself(schedule_id):
            free = ScheduledPlan.objects.select_for_update(no_key=True, skip_locked=True)
            if (schedule := free.filter(pk=schedule_id).first()) and (slot := drafted.filter(pk=slot_id).first()):
                with _recording(schedule, slot):
                    _take_up_draft(schedule, slot)


@transaction.atomic
def _fire_batch(moment: datetime, stuck: set[UUID]) -> bool:
    """Fire some of what is due and that no other tick holds, adding to `stuck` those that stay due."""
    due = ScheduledPlan.objects.filter(next_run_at__lte=moment).exclude(pk__in=stuck).order_by("next_run_at")
    batch = list(due.select_for_update(no_key=True, skip_locked=True)[:BATCH])
    prefetch_related_objects(batch, "plan", "version", "created_by", "last_slot__run")
    actor = cache(Actor)  # One user's roles are read once.
    for schedule in batch:
        stuck.add(schedule.pk)
        with _by_itself(schedule.pk):
            _fire(schedule, actor(schedule.created_by))
            stuck.remove(schedule.pk)
    return len(batch) == BATCH


def due_soon() -> datetime | None:
    """The next time of any schedule, if it comes before beat's next tick."""
    soon = ScheduledPlan.objects.filter(next_run_at__range=(now(), now() + timedelta(seconds=6)))
    return soon.order_by("next_run_at").values_list("next_run_at", flat=True).first()


@transaction.atomic
def fire_now(schedule: ScheduledPlan, *, by: Actor) -> Slot:
    """Do what the schedule does, now and as `by`, without moving its next time."""
    by.require(Role.AUTHOR, schedule.namespace_id)
    schedule = lock_schedule(schedule)
    require_manager(schedule, by)
    slot = Slot(schedule=schedule, due_at=now(), detail=f"Started by {by.name}.")
    _begin(schedule, slot, by)
    _record(schedule, slot)
    return slot


@contextmanager
def _by_itself(schedule_id: UUID) -> Iterator[None]:
    """A transaction or savepoint for one schedule, whose failure holds up no other. The next tick tries it again."""
    try:
        with transaction.atomic():
            yield
    except Exception:
        log.exception("Schedule %s could not be fired.", schedule_id)


@contextmanager
def _recording(schedule: ScheduledPlan, slot: Slot) -> Iterator[None]:
    """Store the slot with whatever came of it."""
    try:
        with transaction.atomic():
            yield
    except OperationalError:
        raise  # The database's trouble will pass, and the slot is still owed.
    except Exception as error:
        if not isinstance(error, Refusal):
            log.exception("Schedule %s failed.", schedule.pk)
        slot.outcome, slot.detail = Outcome.FAILED, str(error) or type(error).__name__
    _record(schedule, slot)


def _fire(schedule: ScheduledPlan, owner: Actor) -> None:
    moment, first = now(), schedule.next_run_at
    assert first
    latest = latest_time(schedule.cron, schedule.timezone, first, moment) if schedule.cron else first
    schedule.next_run_at = next(times_of(schedule, moment), None)
    if Slot.objects.filter(
        schedule_id=schedule.pk, due_at=latest
    ).exists():  # The clock was set back, or it was retimed to a past slot.
        schedule.save(update_fields=["next_run_at"])
        return
    late = moment - latest > GRACE
    if late and schedule.missed == ScheduledPlan.Missed.SKIP:
        _record_missed(schedule, first, moment)
        return
    if first < latest:
        _record_missed(schedule, first, latest)
    slot = Slot(schedule=schedule, due_at=latest, late=late)
    with _recording(schedule, slot):
        if schedule.overlap == ScheduledPlan.Overlap.SKIP and (reason := _unfinished(schedule.last_slot)):
            slot.outcome, slot.detail = Outcome.SKIPPED, reason
        else:
            _begin(schedule, slot, _entitled(owner, schedule))


def _record_missed(schedule: ScheduledPlan, first: datetime, until: datetime) -> None:
    """One row stands for the whole gap, however many times fell in it."""
    detail = f"Planner wasn't running from this time until {until.astimezone(ZoneInfo(schedule.timezone)):%d %B %H:%M}."
    if not schedule.slots.filter(due_at=first).exists():
        _record(schedule, Slot(schedule=schedule, due_at=first, outcome=Outcome.MISSED, detail=detail))


def _unfinished(slot: Slot | None) -> str:
    if slot and slot.run:
        return "" if slot.run.status in Run.ENDED else f"The previous run is still {slot.run.status}."
    if slot and slot.outcome == Outcome.DRAFTING:
        return "The previous plan is still being drafted."
    if slot and slot.plan and slot.plan.status in (Plan.Status.DRAFTING, Plan.Status.DRAFT):
        return "The previous draft still waits for review."
    return ""


def _entitled(owner: Actor, schedule: ScheduledPlan) -> Actor:
    if schedule.created_by is None and not schedule.by_operator:
        raise Forbidden("The user that this schedule acts as has been deleted. Save it to take it over.")
    if not owner.has(Role.AUTHOR, schedule.namespace_id):
        raise Forbidden(f"This schedule acts as {owner.name}, who may no longer start runs. Save it to take it over.")
    return owner


def _begin(schedule: ScheduledPlan, slot: Slot, by: Actor) -> None:
    if schedule.plan:
        slot.run = start_run(schedule.plan, by=by, inputs=schedule.inputs, version=schedule.version)
        slot.outcome = Outcome.STARTED
    else:
        slot.plan = draft_plan(schedule.namespace, schedule.goal, by=by)
        slot.outcome = Outcome.DRAFTING


def _take_up_draft(schedule: ScheduledPlan, slot: Slot) -> None:
    if slot.plan is None:
        raise Refusal("The draft was deleted.")
    plan = lock_plan(slot.plan)
    if plan.status == Plan.Status.FAILED and not plan.drafting.question:
        raise Refusal(plan.error)
    try:
        with transaction.atomic():
            version, owner = _safe_version(schedule, slot, plan), _entitled(Actor(schedule.created_by), schedule)
            comment = f"Approved by the schedule “{schedule}”, because it only reads."
            slot.run = start_run(approve_plan(plan, version.number, by=owner, comment=comment), by=owner)
        slot.outcome = Outcome.STARTED
    except Refusal as refusal:
        slot.outcome, slot.detail = Outcome.REVIEW, str(refusal)


def _safe_version(schedule: ScheduledPlan, slot: Slot, plan: Plan) -> PlanVersion:
    """The draft, if it may run without anyone having seen it; else a refusal that says why not."""
    version = plan.current
    if not schedule.unattended:
        raise Refusal("This schedule leaves every draft for review.")
    if version is None:
        raise Refusal(f"The model asks: {plan.drafting.question}")
    # The owner answers for what the model made of their goal, not for anyone's later edit or answer.
    if plan.status != Plan.Status.DRAFT or version.number != 1 or plan.drafting.answers:
        raise Refusal("Someone has taken the draft in hand.")
    if plan.goal != schedule.goal:
        raise Refusal("The schedule's goal has changed since this was drafted.")
    if version.origin != PlanVersion.Origin.DRAFTED:
        raise Refusal("No model drafted this plan.")
    if version.errors:
        raise Refusal("The draft has errors.")
    steps = footprint(version.graph, tools_for(plan.namespace))
    if writers := [name for name, step in steps.items() if step.effect is not Effect.READ]:
        raise Refusal(f"The draft doesn't only read: see {', '.join(writers[:5])}.")
    return version


def _record(schedule: ScheduledPlan, slot: Slot) -> None:
    new = slot.pk is None
    slot.save()
    if new and (slot.run_id or slot.plan_id):
        schedule.last_slot = slot
    if slot.outcome == Outcome.STARTED:
        schedule.last_run_at, schedule.run_count = now(), schedule.run_count + 1
    elif slot.outcome != Outcome.DRAFTING:
        message = f"The schedule “{schedule}” started no run. {slot.detail}"
        announce(schedule, f"schedule.{slot.outcome}", message, plan=slot.plan, due_at=slot.due_at.isoformat())
    schedule.save(update_fields=["next_run_at", "last_slot", "last_run_at", "run_count"])
