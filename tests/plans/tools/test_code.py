import json
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plans import arithmetic, sandbox
from plans.format.references import Bound, bind
from plans.tools import ToolError
from tests.conftest import SHARED


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", 0.3), ("100.1 - 100", 0.1), ("1.1 * 3", 3.3), ("int(1 / 3 * 3)", 1), ("0.3 // 0.1", 3),
        ("0.3 % 0.1", 0), ("1 / 3", 1 / 3), ("7 / 2", 3.5), ("-7 % 3", 2), ("2 ** 100 + 1", 2**100 + 1),
        ("round(2.675, 2)", 2.68), ("round(2.5)", 3), ("round(1250, -2)", 1300), ("sum([0.1] * 10)", 1),
        ("sqrt(16) + math.floor(pi)", 7), ("mean([1, 2])", 1.5), ("1e-20 + 1e-21", 1.1e-20),
    ],
)  # fmt: skip
def test_calculate_answers_like_a_calculator(expression, expected):
    assert arithmetic.calculate(Bound(expression)) == expected


@settings(max_examples=60)
@given(*[st.decimals(-10_000, 10_000, places=2)] * 2, st.sampled_from("+-*"))
def test_sums_of_money_are_exact(a, b, operator):
    result = arithmetic.calculate(Bound(f"({a}) {operator} ({b})"))
    assert Decimal(str(result)) == {"+": a + b, "-": a - b, "*": a * b}[operator]


def test_numeric_text_is_its_number_and_other_text_is_never_run(use):
    assert use("calculate", {"year": " 1956"}, expression="{{ year }} - 1900") == 56
    assert use("calculate", {"a": "1", "b": ["2", 0.5]}, expression="{{ a }} + sum({{ b }})") == 3.5
    with pytest.raises(ToolError, match=r"not a number: '1\+2'"):
        use("calculate", {"a": "1+2"}, expression="{{ a }}")


@pytest.mark.parametrize(
    ("expression", "message"),
    [("2^10", r"Write \*\*"), ("1/0", "by zero"), ("1e308*10", "finite"), ("1,000+2", "comma"), ("9**9999", "large")],
)
def test_calculate_says_what_is_wrong(use, expression, message):
    with pytest.raises(ToolError, match=message):
        use("calculate", expression=expression)


def test_a_caret_is_caught_before_review(reviewed):
    assert "Write **" in reviewed("calculate", expression="{{ inputs.x }}^2")


@pytest.mark.shared
def test_every_calculator_step_of_gsm8k():
    answers = [json.loads(line)["answer"] for line in (SHARED / "data/gsm8k/items.jsonl").read_text().splitlines()]
    steps = [step for answer in answers for step in re.findall(r"<<(.*?)=(.*?)>>", answer)]
    assert len(steps) == 1251
    assert [step for step in steps if arithmetic.calculate(Bound(step[0])) != eval(step[1])] == []


@pytest.mark.parametrize(
    ("code", "expected"),
    [("print(1)\n2", 2), ("result = 3\nprint(1)", 3), ("print(1)\nprint(2)", "1\n2"), ("x = 1", None), ("[]", [])],
)
def test_code_yields_its_last_expression_else_result_else_what_it_printed(use, code, expected):
    assert use("execute_code", code=code) == expected


def test_a_reference_in_code_is_a_value(use):
    name = "'); raise ValueError('"
    assert use("execute_code", {"name": name}, code="'Dear {{ name }}', {{ name }}") == (f"Dear {name}", name)


@pytest.mark.parametrize(
    ("code", "message"),
    [("while True: pass", "time limit"), ("'a' * 10**10", "memory limit"), ("x = 1\nx / 0", r"by zero \(line 2\)")],
)
def test_runaway_code_fails_and_the_sandbox_goes_on(use, tool_context, code, message):
    with pytest.raises(ToolError, match=message):
        use("execute_code", code=code, context=replace(tool_context, timeout=0.2))
    assert use("execute_code", code="1 + 1") == 2


def test_code_cannot_read_a_file(use, tmp_path):
    (tmp_path / "note").write_text("private")
    with pytest.raises(ToolError, match="Permission denied"):
        use("execute_code", code=f"open('{tmp_path}/note').read()")


def test_code_that_nobody_waits_for_is_stopped(use, tool_context):
    tool_context.timeout = 3600
    tool_context.abandoned.set()
    with pytest.raises(ToolError):
        use("execute_code", code="while True: pass", context=tool_context)


def test_a_condition_knows_the_names_of_json():
    assert sandbox.evaluate(bind("{{ a }} == true and {{ b }} is null", {"a": True, "b": None})) is True
