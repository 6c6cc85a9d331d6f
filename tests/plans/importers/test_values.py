"""What the importers brought to every plan: casts, loose conditions and arithmetic from text."""

import pytest

from plans.format.references import bind
from plans.sandbox import evaluate
from plans.tools import ToolError
from plans.tools.builtin.code import calculate_text
from plans.tools.builtin.values import cast


@pytest.mark.parametrize(
    ("value", "to", "result"),
    [
        ("-12.9", "int", -12),
        (" 12345678901234567891\n", "int", 12345678901234567891),
        ("3.50", "float", 3.5),
        ("YES", "bool", True),
        ("false", "bool", False),
        ('```json\n["a"]\n```', "list", ["a"]),
        ({"a": 1}, "json", {"a": 1}),
        ({"a": None}, "str", '{"a": null}'),
    ],
)
def test_cast(value, to, result):
    assert repr(cast(value, to)) == repr(result)


@pytest.mark.parametrize(
    ("value", "to"), [("1,200", "int"), ("nan", "float"), (None, "int"), ("{}", "list"), ("x", "json")]
)
def test_a_cast_that_does_not_fit_fails(value, to):
    with pytest.raises(ToolError, match=f"can't be read as {to}"):
        cast(value, to)


@pytest.mark.parametrize(
    ("condition", "value", "holds"),
    [
        ("number({{ x }}) >= 80", " 85% ", True),
        ("number({{ x }}) >= 0 or number({{ x }}) < 0", "many", False),
        ("loose({{ x }}) == 'strasse'", " Straße\n", True),
        ("empty({{ x }})", 0, False),
        ("empty({{ x }})", {}, True),
    ],
)
def test_loose_conditions(condition, value, holds):
    assert evaluate(bind(condition, {"x": value})) is holds


def test_arithmetic_from_text():
    assert calculate_text(" round(84.5 * 0.12, 1) + sqrt(max([4, 9]))") == 13.1


@pytest.mark.parametrize("text", ["len('abc')", "[x for x in [1]][0]", "(1).real", "12% of 80", "print(1)"])
def test_text_that_is_more_than_arithmetic_is_not_run(text):
    with pytest.raises(ToolError, match=r"not plain arithmetic|not valid Python"):
        calculate_text(text)
