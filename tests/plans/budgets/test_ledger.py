from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from plans.access import Actor
from plans.budgets import delete_budget, raise_budget, set_budget
from plans.budgets.ledger import Claim, Settlement, post, settle_abandoned
from plans.errors import BudgetExceeded, Forbidden, Invalid
from plans.llm.client import complete
from plans.llm.errors import ModelError
from plans.llm.prompts import chat
from plans.models import Budget, Charge
from tests.fakes.model import Reply

#: At the price below, only replies cost anything: ten cents for one of full length.
FULL = Reply("Hi", usage={"prompt_tokens": 10, "completion_tokens": 1000})
DIME = Decimal("0.1")


@pytest.fixture
def ask(model, step_context, settings):
    settings.PLANNER_MODEL_PRICE, model.otherwise = (Decimal(0), Decimal(100)), FULL
    return lambda **context: complete(chat("", "Hi"), payer=step_context(**context), role="step", max_tokens=1000)


@pytest.fixture
def admin(member):
    return member("root", "admin")


def booked():
    return sum(Charge.objects.values_list("cost", flat=True))


def in_parallel(count, call):
    def attempt(_):
        try:
            return call()
        except BudgetExceeded:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(attempt, range(count)))


@pytest.mark.django_db(transaction=True)
def test_m5_twenty_calls_against_a_budget_for_three_across_retries(ask, model):
    seen = []

    def watched(reply):
        def answer(_):
            seen.append(booked())
            connection.close()
            return reply

        return answer

    model.say(*[watched(Reply("Busy", status=503))] * 2)
    model.otherwise = watched(FULL)
    assert in_parallel(20, lambda: ask(max_cost=3 * DIME)).count("Hi") == 3
    assert (max(seen) <= 3 * DIME, len(seen), booked(), Budget.objects.get().spent_cost) == (True, 5, *[3 * DIME] * 2)


@pytest.mark.django_db(transaction=True)
def test_a_call_that_does_not_fit_waits_for_cheap_ones_to_settle(ask, model):
    model.otherwise = "Hi"
    assert in_parallel(20, lambda: ask(max_cost=3 * DIME)) == ["Hi"] * 20
    assert booked() == Decimal("0.02")


def test_m5_a_dead_workers_reservation_is_charged_once_and_in_full(ask, namespace, admin):
    budget = set_budget(namespace=namespace, max_cost=DIME, by=admin)
    claim = Claim(Charge(namespace=namespace, tokens=1010, output_tokens=1000, cost=DIME), DIME)
    post([claim])
    settle_abandoned()
    assert not Charge.objects.settled().exists()
    with time_machine.travel(timezone.now() + timedelta(minutes=1)):
        settle_abandoned()
    post([Settlement(claim.charge)])  # It was only frozen.
    budget.refresh_from_db()
    assert (budget.spent_cost, Charge.objects.get().estimated) == (DIME, True)
    with pytest.raises(BudgetExceeded, match=r"namespace's budget of \$0.10 is too small: \$0.10 spent"):
        ask()


def test_a_run_is_capped_by_default_and_warned_once_at_80_percent(ask, step_context):
    for number in range(1, 11):
        ask()
        assert len(step_context.events) == (number >= 8)
    assert step_context.events[0][:2] == ("budget.warning", "80% of the run's budget is spent.")
    with pytest.raises(BudgetExceeded, match=r"run's budget of \$1.00"):
        ask()
    assert (Budget.objects.get().max_tokens, ask(run_id=uuid4())) == (1_000_000, "Hi")


def test_the_last_of_a_budget_buys_a_shorter_reply(ask, model):
    model.say(Reply("Half", finish_reason="length"))
    with pytest.raises(BudgetExceeded):  # Not a model's fault: raising the budget mends it.
        ask(max_cost=DIME / 2)
    assert model.requests[0]["max_tokens"] == 500
    model.say(Reply("Half", finish_reason="length"))
    with pytest.raises(ModelError, match="length limit"):
        ask(run_id=uuid4())


@pytest.mark.parametrize(
    ("period", "days", "renewed"),
    [("daily", 1, True), ("monthly", 1, False), ("monthly", 31, True), ("total", 400, False)],
)
def test_a_period_starts_afresh(ask, namespace, admin, model, period, days, renewed):
    with time_machine.travel("2030-03-10 12:00Z") as clock:
        ask()  # What was spent before the budget was set counts.
        set_budget(namespace=namespace, max_cost=2 * DIME, period=period, by=admin)
        ask()
        with pytest.raises(BudgetExceeded):
            ask()
        clock.shift(timedelta(days=days))
        if renewed:
            ask()
        assert Budget.objects.get(run_id=None).spent_cost == (DIME if renewed else 2 * DIME)


def test_a_plans_budget_spans_its_runs_until_it_is_raised_or_removed(ask, step_context, approver):
    budget = set_budget(plan=step_context.plan, max_tokens=1200, by=approver)
    ask(run_id=uuid4())
    with pytest.raises(BudgetExceeded, match="plan's budget of 1,200 tokens") as caught:
        ask(run_id=uuid4())
    assert raise_budget(caught.value.budget_id, by=approver).max_tokens == 2400
    ask()
    with pytest.raises(Invalid, match="below the present limit of 2,400"):
        raise_budget(budget.pk, max_tokens=5, by=approver)
    delete_budget(budget, by=approver)
    assert ask() == "Hi"


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_cost": -1},
        {"max_cost": "NaN"},
        {"max_cost": "lots"},
        {"max_tokens": 1.5},
        {"max_cost": 1, "period": "weekly"},
    ],
)
def test_a_senseless_budget_is_refused(namespace, admin, limits):
    with pytest.raises(Invalid):
        set_budget(namespace=namespace, by=admin, **limits)
    assert not Budget.objects.exists()


def test_who_may_set_a_budget(namespace, step_context, approver, member):
    with pytest.raises(Forbidden):
        set_budget(namespace=namespace, max_cost=1, by=approver)
    with pytest.raises(Forbidden):
        set_budget(plan=step_context.plan, max_cost=1, by=member("al", "author"))


def test_a_call_that_a_gateway_gave_up_on_is_charged(ask, model):
    model.say(Reply("Gateway time-out", status=504))
    assert ask() == "Hi"
    assert sorted(Charge.objects.values_list("estimated", "cost")) == [(False, DIME), (True, DIME)]


def test_a_context_size_that_is_only_a_setting_does_not_shrink_the_reservation(model, step_context, settings):
    settings.PLANNER_MODEL_PRICE, settings.PLANNER_MODEL_CONTEXT = (Decimal(100), Decimal(0)), 4096
    # Random letters pack far worse than words, and the server takes more than it was said to.
    model.otherwise = Reply("Hi", usage={"prompt_tokens": 8000, "completion_tokens": 1})
    with pytest.raises(BudgetExceeded):
        complete(chat("", "xqzj" * 3000), payer=step_context(max_cost=Decimal("0.5")), role="step")


def test_a_token_that_cannot_approve_cannot_lift_the_cap_of_a_run(ask, admin):
    ask(max_cost=DIME)
    cap = Budget.objects.get()
    with pytest.raises(Forbidden, match="--can-approve"):
        raise_budget(cap.pk, by=Actor(admin.user, can_approve=False), max_cost=1000)
    assert raise_budget(cap.pk, by=admin).max_cost == 2 * DIME


def test_reservations_fill_a_shared_budget_to_the_last_cent(namespace, admin):
    set_budget(namespace=namespace, max_cost=3 * DIME, by=admin)
    claims = [Claim(Charge(namespace=namespace, run_id=uuid4(), tokens=1, cost=DIME), Decimal(0)) for _ in range(4)]
    for claim in claims:  # As floats, two dimes in flight and a third come to more than the limit.
        post([claim])
    assert [(bool(claim.charge.pk), claim.refused) for claim in claims] == [(True, False)] * 3 + [(False, False)]
