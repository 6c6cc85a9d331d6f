import re

from execution.rules.records import MOVES
from plans.events import TYPES
from tests.live import ROOT

WRITTEN = re.compile(r"""\b(?:audit|announce|record|note|Note|emit)\(\s*(?:[^"\n]*,\s*)?"(\w+\.\w+)\"""")


def test_every_event_type_that_the_source_spells_out_is_listed():
    files = [file for package in ("plans", "execution", "planner_site") for file in (ROOT / package).rglob("*.py")]
    written = {type for file in files for type in WRITTEN.findall(file.read_text())}
    assert {"plan.approved", "plan.started", "schedule.created"} <= written <= set(TYPES)


def test_every_move_of_a_step_is_listed():
    assert {f"step.{status}" for moves in MOVES.values() for status in moves - {"running"}} <= set(TYPES)
