"""Making, changing and removing schedules."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction
from django.utils.timezone import is_naive, now

from execution.models import ScheduledPlan
from execution.runs import completed_inputs
from execution.schedules.cron import clean_cron, clean_zone, in_words, times_after
from execution.unattended import require_self_approval
from plans.access import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.events import audit
from plans.format.previews import storable
from plans.format.problems import Problem
from plans.models import Namespace, Plan, PlanVersion, Role

GOAL_CHARACTERS = 10_000
_EDITABLE = {"name", "goal", "inputs", "unattended", "cron", "at", "timezone", "missed", "overlap", "enabled"}
#: A one-time schedule for "now" is a little in the past when it arrives.
_JUST_NOW = timedelta(minutes=1)


@transaction.atomic
def create_schedule(
    *,
    by: Actor,
    plan: Plan | None = None,
    goal: str | None = None,
    namespace: Namespace | None = None,
    cron: str | None = None,
    at: datetime | None = None,
    timezone: str | None = None,
    inputs: dict[str, Any] | None = None,
    name: str = "",
    missed: str = ScheduledPlan.Missed.SKIP,
    overlap: str = ScheduledPlan.Overlap.SKIP,
    unattended: bool = True,
    enabled: bool = True,
) -> ScheduledPlan:
    """Schedule the plan's approved version, or a fresh draft for `goal`. An `at` without a zone is in `timezone`."""
    namespace = plan.namespace if plan else namespace or by.namespace()
    by.require(Role.AUTHOR, namespace.pk)
    schedule = ScheduledPlan(
        namespace=namespace,
        plan=plan,
        version=version_to_pin(plan) if plan else None,
        goal=goal or "",
        cron=cron or "",
        at=at,
        timezone=timezone or settings.TIME_ZONE,
        inputs=inputs or {},
        name=name,
        missed=missed,
        overlap=overlap,
        unattended=unattended,
        enabled=enabled,
    )
    _save(schedule, by)
    announce(schedule, "schedule.created", f"Scheduled “{schedule}”: {describe(schedule)}.", by=by)
    return schedule


@transaction.atomic
def update_schedule(schedule: ScheduledPlan, *, by: Actor, repin: bool = False, **changes: Any) -> ScheduledPlan:
    """Change what `create_schedule` takes, except the plan; `repin` moves on to the plan's present version.

    From here on the schedule acts as `by`, so nobody borrows its creator's rights for a goal of their own.
    """
    by.require(Role.AUTHOR, schedule.namespace_id)
    if fixed := sorted(changes.keys() - _EDITABLE):
        raise Invalid(*(Problem("This can't be changed.", field=name) for name in fixed))
    schedule = lock_schedule(schedule)
    timing = schedule.cron, schedule.at, schedule.timezone
    if changes.get("cron") or changes.get("at"):
        schedule.cron, schedule.at = "", None
    for name, value in changes.items():
        setattr(schedule, name, ScheduledPlan._meta.get_field(name).get_default() if value is None else value)  # type: ignore[union-attr]
    if repin and schedule.plan:
        schedule.version = version_to_pin(schedule.plan)
    _save(schedule, by, timing)
    announce(schedule, "schedule.changed", f"Changed the schedule “{schedule}”: {describe(schedule)}.", by=by)
    return schedule


@transaction.atomic
def set_enabled(schedule: ScheduledPlan, enabled: bool, *, by: Actor) -> ScheduledPlan:
    """Turn it on or off. Times that pass while it is off are not made up for."""
    by.require(Role.AUTHOR, schedule.namespace_id)
    schedule = lock_schedule(schedule)
    if schedule.enabled == enabled:
        return schedule
    schedule.enabled, schedule.next_run_at = enabled, None
    if enabled:
        _save(schedule, by)
    else:
        schedule.save(update_fields=["enabled", "next_run_at"])
    word = "enabled" if enabled else "disabled"
    announce(schedule, f"schedule.{word}", f"{word.capitalize()} the schedule “{schedule}”.", by=by)
    return schedule


@transaction.atomic
def delete_schedule(schedule: ScheduledPlan, *, by: Actor) -> None:
    """Remove it and its history. Its runs stay."""
    by.require(Role.AUTHOR, schedule.namespace_id)
    schedule = lock_schedule(schedule)
    announce(schedule, "schedule.deleted", f"Deleted the schedule “{schedule}”.", by=by)
    schedule.delete()


def describe(schedule: ScheduledPlan) -> str:
    """When it runs, in words."""
    if schedule.at:
        at = schedule.at.astimezone(ZoneInfo(schedule.timezone))
        return f"Once, on {at.day} {at:%B %Y at %H:%M} ({schedule.timezone})"
    return f"{in_words(schedule.cron)} ({schedule.timezone})"


def upcoming(schedule: ScheduledPlan, count: int = 5) -> list[datetime]:
    """Its next times, in its own zone, whether or not it is enabled."""
    return [time.astimezone(ZoneInfo(schedule.timezone)) for time in islice(times_of(schedule, now()), count)]


def times_of(schedule: ScheduledPlan, after: datetime) -> Iterator[datetime]:
    if schedule.at:
        return iter([schedule.at] if schedule.at > after else [])
    return times_after(schedule.cron, schedule.timezone, after)


def require_manager(schedule: ScheduledPlan, by: Actor) -> None:
    """Check the right to make this schedule do its work."""
    by.require(Role.AUTHOR, schedule.namespace_id)
    if schedule.goal and schedule.unattended:
        # Whoever sets the goal is both the author and the approver of each draft.
        require_self_approval(schedule.namespace, by)


def lock_schedule(schedule: ScheduledPlan) -> ScheduledPlan:
    try:
        return ScheduledPlan.objects.select_for_update(no_key=True).get(pk=schedule.pk)
    except ScheduledPlan.DoesNotExist:
        raise NotFound("This schedule has been deleted.") from None


def announce(
    schedule: ScheduledPlan, type: str, message: str, *, by: Actor | None = None, plan: Plan | None = None, **data: Any
) -> None:
    audit(plan or schedule.plan or schedule.namespace_id, type, message, by=by, schedule_id=str(schedule.pk), **data)


def clean_timing(schedule: ScheduledPlan) -> None:
    """Put the cron or time and the zone in their stored form, or refuse them."""
    schedule.timezone = clean_zone(schedule.timezone)
    if bool(schedule.cron.strip()) == bool(schedule.at):
        raise Invalid(Problem("Give either a cron or one time to run at.", field="cron"))
    if schedule.at is None:
        schedule.cron = clean_cron(_at_most(schedule.cron, 190, "cron"))
    elif not 2000 < schedule.at.year < 2200:
        raise Invalid(Problem(f"The year {schedule.at.year} is out of reach.", field="at"))
    else:
        at = schedule.at.replace(tzinfo=ZoneInfo(schedule.timezone)) if is_naive(schedule.at) else schedule.at
        schedule.cron, schedule.at = "", at.astimezone(UTC)


def _save(schedule: ScheduledPlan, by: Actor, earlier_timing: tuple[Any, ...] = ()) -> None:
    _clean_work(schedule)
    require_manager(schedule, by)
    clean_timing(schedule)
    for name, policy in ("missed", ScheduledPlan.Missed), ("overlap", ScheduledPlan.Overlap):
        if getattr(schedule, name) not in policy.values:
            raise Invalid(Problem(f"Choose {' or '.join(policy.values)}.", field=name))
    retimed = earlier_timing != (schedule.cron, schedule.at, schedule.timezone)
    if retimed and schedule.at and schedule.at < now() - _JUST_NOW:
        raise Invalid(Problem("That time has passed.", field="at"))
    if not schedule.enabled:
        schedule.next_run_at = None
    elif retimed or schedule.next_run_at is None:  # Otherwise a time that is due this second would be lost.
        schedule.next_run_at = (retimed and schedule.at) or next(times_of(schedule, now()), None)
    schedule.created_by, schedule.by_operator = by.user, by.user is None
    schedule.save()


def _clean_work(schedule: ScheduledPlan) -> None:
    schedule.name = _at_most(schedule.name, 100, "name")
    schedule.goal = _at_most(schedule.goal, GOAL_CHARACTERS, "goal")
    if bool(schedule.version) == bool(schedule.goal):
        raise Invalid(Problem("Give either a plan to run or a goal to draft plans for.", field="goal"))
    if not isinstance(schedule.inputs, dict):
        raise Invalid(Problem("The inputs are a mapping from names to values.", field="inputs"))
    if schedule.version:
        completed_inputs(schedule.version, schedule.inputs)
    elif schedule.inputs:
        raise Invalid(Problem("A plan that isn't drafted yet has no inputs: put them in the goal.", field="inputs"))


def _at_most(text: str, length: int, field: str) -> str:
    if len(text) > length:
        raise Invalid(Problem(f"This holds at most {length:,} characters.", field=field))
    return storable(text.strip())


def version_to_pin(plan: Plan) -> PlanVersion:
    plan = Plan.objects.select_related("current").get(pk=plan.pk)
    if plan.status != Plan.Status.APPROVED or plan.current is None:
        raise Conflict(f"Only an approved plan can be scheduled, and this one's status is {plan.status}.")
    return plan.current
