import re

from plans.importers import read_source
from plans.llm.prompts import prompt
from plans.tools.registry import installed

PROGRAM = 'PLAN_START\nS1: @CALCULATE ("1 + 2") > $sum\nS2: @RESPOND ($sum)\nPLAN_END'


def test_a_goal_becomes_a_program_in_one_call(drafted, model):
    version = drafted("Add", f"<think>PLAN_START</think>{PROGRAM}", form="ltp").current
    assert (version.spec["goal"], version.errors, len(model.requests)) == ("Add", [], 1)
    assert (version.source, version.source_format, version.source_lines) == (PROGRAM, "ltp", {"S1": 2, "S2": 3})
    assert "response_format" not in model.requests[0]


def test_a_repair_names_the_line(drafted, model):
    assert drafted("Add", PROGRAM.replace("($sum)", "($total)"), PROGRAM, form="ltp").current.source == PROGRAM
    assert "line 3, step S2: No earlier step sets $total" in model.requests[1].last


def test_p2_a_program_that_stays_bad_is_a_draft_if_it_compiles_and_a_failure_if_not(drafted, model):
    model.otherwise = PROGRAM.replace("CALCULATE", "ADD")
    assert drafted("Add", form="ltp").current.errors[0]["field"] == "tool"
    model.otherwise = "S1: I would add them."
    plan = drafted("Add", form="ltp")
    assert plan.status == "failed"
    assert "line 1: This is not valid LTP" in plan.error


def test_p4_the_model_may_ask_instead(drafted):
    assert drafted("Mail it", "QUESTION: To whom?", form="ltp").drafting.question == "To whom?"


def test_the_example_in_the_prompt_is_valid():
    example = re.search(r"^PLAN_START.*", prompt("ltp.md"), re.DOTALL | re.MULTILINE)[0]
    assert read_source(example, installed()).problems == []
