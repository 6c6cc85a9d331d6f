"""Schedules that draft a plan from a goal."""

import pytest

from execution.models import Run, ScheduledPlan
from execution.schedules import create_schedule, set_enabled, update_schedule
from execution.schedules.firing import fire_now
from plans.access import Actor
from plans.errors import Forbidden
from plans.models import Membership, Plan
from plans.review import edit_plan
from tests.execution.schedules.conftest import SUM, history
from tests.fakes.model import Reply
from tests.model_fixtures import finish_drafting

POST = {"id": "tell", "tool": "post", "args": {"name": "tell"}}


@pytest.fixture
def drafting(schedule, tick, model):
    """Fire a goal's schedule at 01:00 and have the model give this reply."""

    def fire(reply, **options):
        hourly = schedule(goal="Add things up", overlap="skip", **options)
        model.otherwise = reply
        tick("01:00")
        return hourly, finish_drafting(Plan.objects.get())

    return fire


def test_a_draft_that_only_reads_runs_unattended(drafting, tick, approver):
    hourly, plan = drafting({"steps": [SUM]})
    tick("01:00:05", "01:00:10")
    assert history(hourly) == [("01:00", "started")]
    run = Run.objects.get(plan=plan)
    assert (run.version.approved_by, ScheduledPlan.objects.get().run_count) == (approver.user, 1)


@pytest.mark.parametrize(
    "reply, options, outcome, says",
    [
        ({"steps": [SUM, POST]}, {}, "review", "doesn't only read: see tell"),
        ({"steps": [SUM]}, {"unattended": False}, "review", "every draft"),
        ({"steps": [SUM], "inputs": {"n": {"type": "integer"}}}, {}, "review", "n is required"),
        ({"steps": [SUM | {"tool": "nonesuch"}]}, {}, "review", "has errors"),
        ({"question": "Which things?"}, {}, "review", "Which things?"),
        (Reply("Bad key", status=401), {}, "failed", "status 401"),
    ],
)
def test_any_other_draft_waits_with_the_reason(drafting, tick, reply, options, outcome, says):
    hourly, _ = drafting(reply, **options)
    tick("01:00:05")
    assert says in hourly.slots.get(outcome=outcome).detail
    assert not Run.objects.exists() and Plan.objects.get().status != "approved"


def test_drafts_do_not_pile_up_behind_one_that_waits(drafting, tick):
    hourly, _ = drafting({"steps": [POST]})
    tick("01:00:05", "02:00")
    assert history(hourly) == [("01:00", "review"), ("02:00", "skipped")]


def test_someone_elses_edit_is_not_approved_in_the_owners_name(drafting, tick, member):
    hourly, plan = drafting({"steps": [SUM]})
    edit_plan(plan, 1, {"goal": "Mine now", "steps": [SUM]}, by=member("author", "author"))
    tick("01:00:05")
    assert history(hourly) == [("01:00", "review")]


def test_an_owner_who_is_no_longer_an_approver_approves_nothing(drafting, tick):
    hourly, _ = drafting({"steps": [SUM]})
    Membership.objects.update(role="author")
    tick("01:00:05")
    assert "role approver" in hourly.slots.get(outcome="review").detail


def test_only_an_approver_makes_changes_or_starts_an_unattended_schedule(schedule, member, approver, namespace):
    unattended = set_enabled(schedule(goal="Read the news"), False, by=approver)
    for by in member("author", "author"), Actor(approver.user, can_approve=False):
        with pytest.raises(Forbidden):
            create_schedule(by=by, goal="Read the news", cron="@daily")
        with pytest.raises(Forbidden):
            update_schedule(unattended, by=by, goal="Read the payroll")
        with pytest.raises(Forbidden):
            set_enabled(unattended, True, by=by)
        with pytest.raises(Forbidden):
            fire_now(unattended, by=by)
    namespace.separate_approver = True
    with pytest.raises(Forbidden, match="other than the author"):
        create_schedule(by=approver, namespace=namespace, goal="Read the news", cron="@daily")


def test_a_draft_for_an_earlier_goal_is_not_approved_in_the_new_owners_name(drafting, tick, approver):
    hourly, _ = drafting({"steps": [SUM]}, unattended=False)
    update_schedule(hourly, by=approver, goal="Read the news", unattended=True)
    tick("01:00:05")
    assert history(hourly) == [("01:00", "review")]
