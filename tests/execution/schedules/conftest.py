from datetime import datetime

import pytest
import time_machine

from execution.schedules import create_schedule
from execution.schedules.firing import fire_due

SUM = {"id": "sum", "tool": "calculate", "args": {"expression": "1 + 1"}}


@pytest.fixture
def clock():
    with time_machine.travel(datetime.fromisoformat("2030-01-07T00:30Z"), tick=False) as clock:
        yield clock


@pytest.fixture
def tick(clock):
    """Move the clock to each of these times in UTC, on 7 January unless it says a date, and fire what is due."""

    def at(*times):
        for time in times:
            clock.move_to(datetime.fromisoformat(f"{time}Z" if "T" in time else f"2030-01-07T{time}Z"))
            fire_due()

    return at


@pytest.fixture
def schedule(approved, approver, clock):
    def make(cron="0 * * * *", **options):
        options = {"by": approver, "overlap": "allow"} | options
        if "goal" not in options and "plan" not in options:
            options["plan"] = approved(SUM)
        return create_schedule(cron=cron, **options)

    return make


def history(schedule):
    return [(f"{slot.due_at:%H:%M}", slot.outcome + " late" * slot.late) for slot in schedule.slots.order_by("due_at")]
