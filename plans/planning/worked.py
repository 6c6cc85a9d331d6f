"""Arithmetic as a worked solution: sentences such as "The books cost 3*8=24 dollars.", and the plan that they spell.

A step is described by its sentence, with a gap where the calculation was. The result that the model wrote there only
shows which later number stands for the step; the run works it out.
"""

import re
from decimal import Decimal
from typing import Any

from plans.arithmetic import calculate
from plans.format.references import MissingKey, NoValue, bind, resolve
from plans.planning.numbered import is_simple
from plans.tools import ToolError

type Spec = dict[str, Any]
GAP = "…"
_NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(?:\.\d{1,9})?|\.\d{1,9}"
_OPERAND = rf"\({{0,5}}[$€£]?(?:{_NUMBER})%?\){{0,5}}"
_SUM = rf"{_OPERAND}(?: ?[-+*/×÷x] ?{_OPERAND}){{1,20}}"
_CALCULATION = re.compile(rf"(?P<sum>{_SUM})(?: ?= ?{_SUM}){{0,5}} ?= ?[$€£]?(?P<result>-?(?:{_NUMBER}))(?P<share>%?)")
_TOKEN = re.compile(rf"(?P<number>{_NUMBER})(?P<share>%?)|[-+*/×÷x()]")
_SIGNS = {"+": " + ", "-": " - "} | dict.fromkeys("*×x", " * ") | dict.fromkeys("/÷", " / ")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) (?=[A-Z])")
_CLAUSE = re.compile(rf"(?:^|(?<={GAP}))[^{GAP}]*{GAP}(?:[^{GAP}]*$)?")
#: In a sentence with its calculations taken out: more arithmetic, as "3 boxes * 4+2=14" and "1/2*1/3=1/6" leave.
_UNREAD = re.compile(
    rf"=|(?:[-–+*/×÷^%√)\d{GAP}]|\d[:,.]|\b(?:x|times|plus|minus|over|(?:divided|multiplied) by)|(?:[\d%]|half) of)"
    rf" ?[$€£]?{GAP}|[^\W\d]{GAP}|{GAP}(?: ?[-–+*/×÷^(] ?[$€£]?\d|[:,. ]?\d)"
)
_ANSWER = re.compile(rf"answer is:? [$€£]?(-?(?:{_NUMBER}))", re.IGNORECASE)
_PLAIN = re.compile(r"(?:\{\{ \w+ \}\}|(?!\*\*|//)[-+*/(). \d])+")


def is_arithmetic(spec: Spec) -> bool:
    """Whether a valid plan only adds, subtracts, multiplies and divides, which is all that a solution can spell."""
    sums = (step["tool"] == "calculate" and _PLAIN.fullmatch(str(step["args"]["expression"])) for step in spec["steps"])
    return is_simple(spec) and not spec.get("inputs") and all(sums)


def plan_of(solution: str) -> Spec | None:
    """The `steps` and `output`. None unless all of its arithmetic was read, and its answer is the last result."""
    steps: list[Spec] = []
    made: dict[Decimal, list[str]] = {}
    last = None
    for sentence in _SENTENCE_END.split(solution.replace(GAP, "...")):
        words = _CALCULATION.sub(GAP, sentence).strip()
        if _UNREAD.search(words):
            return None
        for found, said in zip(_CALCULATION.finditer(sentence), _CLAUSE.findall(words), strict=True):
            # In "1/4=25%" the number written is not the one calculated.
            if found["share"] and not re.fullmatch(r"[^%]*[*×x] ?100", found["sum"]):
                return None
            name, args = f"step{len(steps) + 1}", {"expression": _linked(found["sum"], made)}
            steps.append({"id": name, "description": said.strip(" ,;")[:300], "tool": "calculate", "args": args})
            made.setdefault(last := _value(found["result"]), []).append(f"{{{{ {name} }}}}")
    if last is None or any(_value(answer) != last for answer in _ANSWER.findall(solution)):
        return None
    return {"steps": steps, "output": made[last][-1]}


def _value(number: str) -> Decimal:
    return Decimal(number.replace(",", ""))


def _linked(written: str, made: dict[Decimal, list[str]]) -> str:
    """The expression, with each number that earlier steps `made` as a reference to the latest of them not yet used."""
    parts: list[str] = []
    for token in _TOKEN.finditer(written):
        if not token["number"]:
            parts.append(_SIGNS.get(token[0], token[0]))
        elif token["share"]:
            parts.append(f"{_value(token['number']) / 100:f}")
        else:
            value = _value(token["number"])
            meant = made.get(value, [f"{value:f}"])
            parts.append(next((each for each in reversed(meant) if each not in parts), meant[-1]))
    return "".join(parts)


def solution_of(spec: Spec) -> str | None:
    """A valid plan as a model would have worked it. None if it is more than arithmetic, or that fails."""
    if not is_arithmetic(spec):
        return None
    results: dict[str, Any] = {}
    lines = []
    try:
        for step in spec["steps"]:
            bound = bind(str(step["args"]["expression"]), results)
            result = calculate(bound)
            results[str(step["id"])] = result = int(result) if result == int(result) else result
            worked, words = f"{bound.replace(' ', '')}={result}", step.get("description", "")
            lines.append(words.replace(GAP, worked, 1) if GAP in words else f"{words} {worked}".strip())
        answer = resolve(spec.get("output", result), results)
    except ToolError, NoValue, MissingKey:
        return None
    return "\n".join([*lines, f"The answer is {answer}."])
