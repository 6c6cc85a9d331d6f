from pathlib import Path

import pytest
from django.contrib.auth.models import User
from hypothesis import settings as hypothesis_settings

from plans.access import Actor
from plans.models import Membership, Namespace
from plans.review import approve_plan, create_plan

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

pytest_plugins = [
    "tests.driving",
    "tests.fakes.receiver",
    "tests.fakes.web",
    "tests.fakes.mail",
    "tests.calling",
    "tests.model_fixtures",
    "tests.services",
]

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture
def namespace(db):
    return Namespace.objects.get_or_create(name="default")[0]


@pytest.fixture
def member(namespace):
    """Make a user with a role, whose password is their name."""

    def make(name, role, namespace=namespace):
        user = User.objects.create_user(name, f"{name}@example.com", name)
        Membership.objects.create(user=user, namespace=namespace, role=role)
        return Actor(user)

    return make


@pytest.fixture
def approver(member):
    return member("approver", "approver")


@pytest.fixture
def approved(namespace, approver):
    """Make an approved plan from steps and any other plan fields."""

    def make(*steps, waive=(), **fields):
        plan = create_plan(namespace, {"goal": "A test", "steps": list(steps), **fields}, by=approver)
        return approve_plan(plan, 1, by=approver, waive=waive)

    return make
