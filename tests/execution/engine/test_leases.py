"""Races between workers, staged by calling their halves in order."""

from datetime import timedelta
from time import monotonic

import pytest
from django.utils import timezone

from execution.engine.driver import Driver
from execution.engine.loop import Engine
from execution.models import Run
from execution.runs import start_run
from tests import tools
from tests.execution.engine.steps import asked, call, events, statuses, step
from tests.fakes.door import Door
from tests.live import eventually


class Stepped(Engine):
    """An engine with no thread of its own, whose calls are made only when the test says."""

    def __init__(self):
        super().__init__()
        self.jobs = []
        self._threads.run = self.jobs.append

    def go(self):
        self._tick_at = 0
        self.cycle()

    def work(self):
        while self.jobs:
            self.jobs.pop(0)()
            self.go()


@pytest.fixture
def workers(transactional_db):
    tools.reset()
    return Stepped(), Stepped()


def expire_leases():
    Run.objects.exclude(worker="").update(due_at=timezone.now() - timedelta(seconds=1))


def test_c3_one_message_five_times_to_two_workers_makes_one_attempt(workers, approved, approver):
    run = start_run(approved(step("a", "post")), by=approver)
    for turn in range(5):
        workers[turn % 2].offer(run.pk)
        workers[turn % 2].go()
    for worker in workers:
        worker.work()
    assert (statuses(run), tools.called()) == ({"a": "completed"}, ["a"])


def test_c6_a_late_worker_changes_nothing_and_starts_nothing(workers, approved, approver):
    frozen, successor = workers
    run = start_run(approved(step("a"), step("b", "post", needs=["a"])), by=approver)
    frozen.go()
    frozen.jobs.pop()()  # It has a's result in hand when it freezes.
    expire_leases()
    successor.go()
    successor.work()
    before = events(run)
    frozen._helm.receive()
    frozen._tick_at = monotonic() + 60  # Straight to the commit, with no look at the database first.
    frozen.cycle()
    frozen.go()
    assert (events(run), before[-1], frozen.jobs, frozen.drivers) == (before, "plan.completed", [], {})
    assert tools.called() == ["a", "a", "b"]


def test_c6_a_worker_frozen_between_its_commit_and_its_call_does_not_call(workers, approved, approver):
    frozen, successor = workers
    run = start_run(approved(step("w", "post")), by=approver)
    frozen.go()
    frozen.drivers[run.pk].safe_until = monotonic()
    expire_leases()
    successor.go()
    frozen.work()
    assert (statuses(run), asked(run)["w"].kind, tools.calls) == ({"w": "unknown"}, "unknown", [])


def test_a_commit_whose_reply_was_lost_neither_repeats_nor_loses_a_write(workers, approved, approver, monkeypatch):
    worker, _ = workers
    run = start_run(approved(step("a", "post"), step("b", "post", needs=["a"])), by=approver)
    worker.go()
    with monkeypatch.context() as patch:
        patch.setattr(Driver, "committed", lambda driver: driver.refused() or [])
        worker.work()
    worker.go()
    worker.work()
    assert (statuses(run), tools.called()) == ({"a": "completed", "b": "completed"}, ["a", "b"])


def test_a_step_that_keeps_killing_its_worker_fails(workers, approved, approver, monkeypatch):
    monkeypatch.setattr("execution.rules.calls.MOST_RESTARTS", 2)
    run = start_run(approved(step("a")), by=approver)
    for _ in range(4):
        Stepped().go()
        expire_leases()
    run.refresh_from_db()
    assert run.error == "a: Its worker stopped during the call. That has happened 2 times."


def test_c2_a_tool_that_outlasts_three_leases_is_called_once(approved, approver, settle, settings):
    settings.PLANNER_LEASE_SECONDS = 0.6
    held, rival, renewals = tools.hold("slow"), Stepped(), set()
    run = start_run(approved(step("slow", "post")), by=approver)
    tools.began["slow"].wait(30)
    eventually(lambda: renewals.add(Run.objects.get().due_at) or max(renewals) - min(renewals) > timedelta(seconds=1.8))
    settings.PLANNER_LEASE_SECONDS = 60
    eventually(lambda: Run.objects.get().due_at > timezone.now() + timedelta(seconds=30))
    rival.go()
    held.set()
    assert (settle(run).status, tools.called(), rival.drivers) == ("completed", ["slow"], {})


def test_c4_a_dropped_reply_is_retried_with_the_same_key_and_arguments(approved, finish):
    with Door() as door:
        door.drops.add("pay")
        plan = approved(door.step("pay", "idempotent", note={"sum": 5}, retries=1))
        assert finish(plan).output == finish(plan).output == "pay answered"
    first, retry, next_run = door.knocks["pay"]
    assert first == retry
    assert first.key != next_run.key


def test_a_run_that_cannot_be_driven_fails_alone(approved, approver, finish, settle):
    run = finish(approved(step("a"), step("b", value="{{ a }}", approval=True)))
    run.step_runs.filter(key="a").update(stored_output="@outputs/gone.json")
    Run.objects.update(status="queued", due_at=timezone.now())
    run.step_runs.filter(key="b").update(status="pending")
    assert "gone.json" in settle(run).error
    assert finish(approved(step("c"))).status == "completed"


@pytest.mark.parametrize("effect, status, calls", [("read", "completed", 2), ("write", "unknown", 1)])
def test_losing_the_database_during_a_call_is_a_crash_and_no_failure(approved, finish, effect, status, calls):
    run = finish(approved(call("a", f"outage_{effect}", {})))
    assert (statuses(run), len(tools.calls)) == ({"a": status}, calls)
