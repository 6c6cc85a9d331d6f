"""Fixtures for tests in which a model takes part."""

from uuid import uuid4

import pytest

from plans.llm.endpoints import chosen
from plans.models import Plan
from plans.planning.drafter import run_drafting
from plans.planning.drafting import draft_plan
from plans.tools import ToolContext
from tests.fakes.model import FakeModel


@pytest.fixture(autouse=True)
def _forget_chosen_models():
    chosen.forget()  # A rollback sends no signal.


@pytest.fixture
def model(settings, monkeypatch):
    """A fake model that the settings point at."""
    monkeypatch.setattr("plans.llm.client.FIRST_BACKOFF", 0.001)
    monkeypatch.setattr("plans.llm.client.learned", {})
    with FakeModel() as server:
        for name, value in server.env.items():
            setattr(settings, name, value)
        yield server


@pytest.fixture
def drafted(namespace, approver, model):
    """Draft a goal here and now, as a worker would, with the model giving these replies."""

    def draft(goal, *replies, **options):
        model.say(*replies)
        return finish_drafting(draft_plan(namespace, goal, by=approver, **options))

    return draft


def finish_drafting(plan):
    run_drafting(plan.pk)
    return Plan.objects.get(pk=plan.pk)


@pytest.fixture
def step_context(namespace):
    """Make the context of a step. All those of one test are in the same run, and `events` holds what they emit."""
    plan = Plan.objects.create(namespace=namespace, goal="A test")
    shared = {"namespace_id": namespace.pk, "plan_id": plan.pk, "run_id": uuid4(), "step_id": "think", "timeout": 30}

    def make(**fields):
        return ToolContext(**shared | fields, idempotency_key="key", emit=lambda *event: make.events.append(event))

    make.events, make.plan = [], plan
    return make
