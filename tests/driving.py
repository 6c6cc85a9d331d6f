"""Fixtures that run plans on the real engine, in this process."""

import pytest

from execution import tasks  # noqa: F401  Only a task that has been declared can run in this process.
from execution.engine.loop import Engine
from execution.runs import start_run
from execution.waiting import wait_for_run
from planner_site.celery import app
from tests import tools


@pytest.fixture
def engine(transactional_db, namespace):
    """A running engine. Tasks skip the broker; `tests.live` has the real thing."""
    app.conf.CELERY_TASK_ALWAYS_EAGER = True
    tools.reset()
    running = Engine()
    running.start()
    yield running
    tools.reset()
    running.stop(grace=1)
    app.conf.CELERY_TASK_ALWAYS_EAGER = False


@pytest.fixture
def settle(engine):
    """Wait until a run is neither queued nor running."""

    def wait(run):
        run = wait_for_run(run, 60)
        assert run.status not in run.BUSY
        return run

    return wait


@pytest.fixture
def finish(settle, approver):
    """Start a run of a plan with these inputs, and wait until it ends or waits for a person."""
    return lambda plan, **inputs: settle(start_run(plan, by=approver, inputs=inputs))
