from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import IntegrityError, transaction
from django.utils.timezone import now

from execution.models import Run, ScheduledPlan, Slot
from execution.runs import cancel_run
from execution.schedules import create_schedule, set_enabled, update_schedule
from execution.schedules.firing import fire_due, fire_now
from plans.errors import Forbidden, Invalid
from plans.models import Event, Membership
from plans.review import approve_plan, edit_plan
from tests import tools
from tests.execution.schedules.conftest import SUM, history

NEW_YORK = ZoneInfo("America/New_York")


@pytest.mark.parametrize("eve, shifted", [("2030-03-09", "03:00"), ("2030-11-02", "02:30")])
def test_s1_a_clock_change_gives_one_run_a_day(schedule, clock, eve, shifted):
    clock.move_to(datetime.fromisoformat(f"{eve}T05:00Z"))
    schedules = [schedule(cron, timezone="America/New_York") for cron in ("30 1 * * *", "30 2 * * *", "0 9 * * *")]
    for _ in range(2 * 60):
        clock.shift(timedelta(minutes=30))
        fire_due()
    for each, times in zip(schedules, [["01:30"] * 3, ["02:30", shifted, "02:30"], ["09:00"] * 3], strict=True):
        slots = [slot.due_at.astimezone(NEW_YORK) for slot in each.slots.filter(outcome="started").order_by("due_at")]
        assert [f"{time:%H:%M}" for time in slots] == times
        assert set(Counter(time.date() for time in slots).values()) == {1}
    assert Run.objects.count() == Slot.objects.count() == 9


def test_s1_two_ticks_for_one_slot_make_one_run(schedule, tick):
    hourly = schedule()
    tick("00:59:59", "01:00:00", "01:00:00", "01:00:04")
    ScheduledPlan.objects.update(next_run_at=hourly.next_run_at)  # As if the clock had been set back.
    tick("01:00:05")
    assert history(hourly) == [("01:00", "started")]
    hourly.refresh_from_db()
    assert (hourly.run_count, Run.objects.count(), f"{hourly.next_run_at:%H:%M}") == (1, 1, "02:00")
    with pytest.raises(IntegrityError), transaction.atomic():
        hourly.slots.create(due_at=hourly.last_run_at)


def test_s3_downtime_is_skipped_or_made_up_for_once(schedule, tick):
    skip, once = schedule(missed="skip"), schedule(missed="run_once")
    tick("00:55", "01:55", "02:00")
    assert history(skip) == [("01:00", "missed"), ("02:00", "started")]
    assert history(once) == [("01:00", "started late"), ("02:00", "started")]
    tick("07:30")
    assert history(skip)[2:] == [("03:00", "missed")]
    assert history(once)[2:] == [("03:00", "missed"), ("07:00", "started late")]
    tick("10:01")
    assert history(skip)[3:] == history(once)[4:] == [("08:00", "missed"), ("10:00", "started")]


def test_s3_an_overlap_is_recorded_as_skipped(schedule, tick, approver):
    hourly = schedule(overlap="skip")
    tick("01:00", "02:00", "03:00")
    cancel_run(Run.objects.get(), by=approver)
    tick("04:00")
    assert [outcome for _, outcome in history(hourly)] == ["started", "skipped", "skipped", "started"]
    assert "still queued" in Event.objects.filter(type="schedule.skipped").first().message


def test_s3_a_stuck_schedule_blocks_no_other(schedule, tick):
    broken, refused, sound = schedule("50 * * * *"), schedule("55 * * * *"), schedule("59 * * * *")
    ScheduledPlan.objects.filter(pk=broken.pk).update(timezone="Gone/Away")
    ScheduledPlan.objects.filter(pk=refused.pk).update(inputs={"surplus": 1})
    tick("00:59")
    assert history(sound) == [("00:59", "started")]
    assert "no input surplus" in refused.slots.get(outcome="failed").detail


def test_s3_a_whole_batch_of_stuck_schedules_blocks_none_behind_it(schedule, tick, monkeypatch):
    monkeypatch.setattr("execution.schedules.firing.BATCH", 2)
    broken, sound = [schedule("50 * * * *").pk for _ in range(3)], [schedule("59 * * * *") for _ in range(4)]
    ScheduledPlan.objects.filter(pk__in=broken).update(timezone="Gone/Away")
    tick("00:59")
    assert [history(each) for each in sound] == [[("00:59", "started")]] * 4


def test_a_one_time_schedule_fires_once_in_its_own_zone(schedule, tick, approver):
    once = schedule(None, at=datetime(2030, 1, 7, 3, 0), timezone="europe/paris")
    tick("01:59", "02:00", "02:01")
    update_schedule(once, by=approver, name="Renamed")
    tick("02:02", "03:00")
    assert history(once) == [("02:00", "started")]
    assert ScheduledPlan.objects.get().next_run_at is None


def test_times_that_pass_while_it_is_disabled_are_not_owed(schedule, tick, approver):
    hourly = schedule(missed="run_once")
    set_enabled(hourly, False, by=approver)
    tick("01:00", "01:30")
    set_enabled(hourly, True, by=approver)
    tick("01:31", "02:00")
    assert history(hourly) == [("02:00", "started")]


def test_it_keeps_to_its_version_until_it_is_repinned(schedule, tick, approved, approver):
    plan = approved(SUM, inputs={"n": {"type": "integer"}})
    hourly = schedule(plan=plan, inputs={"n": 1})
    edit_plan(plan, 1, {"goal": "Other", "steps": [SUM]}, by=approver)
    tick("01:00")
    approve_plan(plan, 2, by=approver)
    tick("02:00")
    with pytest.raises(Invalid, match="no input n"):
        update_schedule(hourly, by=approver, repin=True)
    update_schedule(hourly, by=approver, repin=True, inputs={})
    tick("03:00")
    runs = Run.objects.order_by("created_at")
    assert [(run.version.number, run.inputs) for run in runs] == [(1, {"n": 1}), (1, {"n": 1}), (2, {})]


def test_it_acts_with_its_creators_present_rights(schedule, tick, member, approver):
    author = member("author", "author")
    hourly = schedule(by=author)
    tick("01:00")
    Membership.objects.filter(user=author.user).update(role="viewer")
    tick("02:00")
    assert Run.objects.get().created_by == author.user
    author.user.delete()
    tick("03:00")
    update_schedule(hourly, by=approver)
    tick("04:00")
    assert [outcome for _, outcome in history(hourly)] == ["started", "failed", "failed", "started"]


def test_running_it_now_leaves_its_next_time_alone(schedule, approver, member):
    hourly = schedule()
    with pytest.raises(Forbidden):
        fire_now(hourly, by=member("viewer", "viewer"))
    assert fire_now(hourly, by=approver).run == Run.objects.get()
    assert ScheduledPlan.objects.values_list("next_run_at", "run_count").get() == (hourly.next_run_at, 1)


@pytest.mark.parametrize(
    "bad, field",
    [
        ({"cron": "0 25 * * *"}, "cron"),
        ({"cron": None}, "cron"),
        ({"at": datetime(2031, 1, 1)}, "cron"),
        ({"cron": None, "at": datetime(2029, 1, 1)}, "at"),
        ({"cron": None, "at": datetime.max}, "at"),
        ({"timezone": "../etc"}, "timezone"),
        ({"inputs": {"n": 1}}, "inputs.n"),
        ({"inputs": [1]}, "inputs"),
        ({"missed": "all"}, "missed"),
        ({"name": "x" * 101}, "name"),
        ({"goal": " "}, "goal"),
    ],
)
def test_s2_nonsense_is_refused_on_saving(schedule, bad, field):
    with pytest.raises(Invalid) as refusal:
        schedule(**bad)
    assert [problem.field for problem in refusal.value.problems] == [field]


def test_a_gate_holds_a_scheduled_run(settle, approved, approver):
    plan = approved({"id": "wipe", "tool": "demolish", "args": {"name": "wipe"}})
    create_schedule(by=approver, plan=plan, at=now())
    fire_due()
    assert (settle(Run.objects.get()).status, tools.called()) == ("waiting", [])
