import pytest

from tests.planner_site.callers import Caller


@pytest.fixture
def caller(approver, monkeypatch):
    """An approver whose token may approve."""
    monkeypatch.setattr("channels.db.close_old_connections", lambda: None)  # It would end the test's transaction.
    return Caller(approver)


@pytest.fixture
def admin_caller(member, caller):
    return Caller(member("boss", "admin"))
