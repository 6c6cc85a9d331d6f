import pytest

from tests.fakes.model import FakeModel
from tests.live import Server
from tests.planner_site.callers import Caller


@pytest.fixture
def caller(approver, monkeypatch):
    """An approver whose token may approve."""
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)  # It would end the test's transaction.
    return Caller(approver)


@pytest.fixture
def admin_caller(member, caller):
    return Caller(member("boss", "admin"))


@pytest.fixture(scope="package")
def live(tmp_path_factory):
    """A real `planner serve` that several tests share. `live.model` is its model."""
    with FakeModel() as model:
        tools = {"PLANNER_TOOL_MODULES": "tests.tools,tests.planner_site.noisy", "PLANNER_WIKIPEDIA_URL": model.url}
        with Server(tmp_path_factory.mktemp("live"), **model.env, **tools) as server:
            server.model = model
            server.get("me/")
            yield server
