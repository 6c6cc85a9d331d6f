"""What can be wrong with a program that parses, tools aside."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from plans.format.loose import number
from plans.format.problems import suggestion
from plans.format.validation import MOST_PROBLEMS
from plans.importers.ltp.flow import Flow, units_of
from plans.importers.ltp.program import CASTS, VARIABLE, Fault, Statement

_UNDEFINED = {
    "args": "undefined_variable_in_args",
    "condition": "undefined_variable_in_condition",
    "source": "undefined_foreach_source",
}


def faults_of(statements: Sequence[Statement]) -> list[Fault]:
    found = [
        fault for check in (_labels, _variables, _details, _reach) for fault in islice(check(statements), MOST_PROBLEMS)
    ]
    # Jumps have a shape only once every label is there, and there once.
    found = found or list(islice(Flow(statements).faults(), MOST_PROBLEMS))
    return sorted(found, key=lambda fault: fault.line or math.inf)[:MOST_PROBLEMS]


def _labels(statements: Sequence[Statement]) -> Iterator[Fault]:
    first: dict[str, Statement] = {}
    for each in statements:
        if first.setdefault(each.id, each) is not each:
            yield each.fault("duplicate_step_id", f"The label {each.id} is already on line {first[each.id].line}.")
    for each in statements:
        for target, kind in ((each.target, "missing_goto_target"), (each.fail_target, "missing_on_fail_target")):
            if target == each.id:
                yield each.fault("self_goto", f"{each.id} jumps to itself. To try a step again, use ON_FAIL RETRY(n).")
            elif target is not None and target not in first:
                yield each.fault(kind, f"There is no step {target} to jump to.")


def _variables(statements: Sequence[Statement]) -> Iterator[Fault]:
    known: set[str] = set()
    for unit in units_of(statements):
        setters = {each.output: each for each in unit if each.output}
        for each in unit:
            for name, where in dict.fromkeys(each.reads()):
                if name in known:
                    continue
                if (setter := setters.get(name, each)) is not each:
                    message = f"${name} is set by {setter.id}, which runs at the same time. Move one out of the block."
                    yield each.fault("parallel_dependency", message)
                else:
                    hint = suggestion(f"${name}", (f"${other}" for other in known))
                    yield each.fault(_UNDEFINED[where], f"No earlier step sets ${name}.{hint}")
        known |= setters.keys()


def _details(statements: Sequence[Statement]) -> Iterator[Fault]:
    for each in statements:
        if each.cast and each.cast not in CASTS:
            yield each.fault("unknown_cast", f"There is no cast {each.cast}. The casts are {', '.join(CASTS)}.")
        bare = [argument.text for argument in each.arguments if not argument.quoted]
        if any(text.startswith("“") for text in (*bare, each.guard.operand if each.guard else "")):
            yield each.fault("syntax", 'Curly quotes don\'t quote. Use plain ones: "text".')
        if each.loop and not each.action.startswith("@"):
            yield each.fault("syntax", f"The body of a loop is a call, not {each.action}.")
        if "." in (each.output or "") + (each.loop.variable if each.loop else ""):
            yield each.fault("syntax", "A variable is set as a whole, not one of its fields.")
        if each.on_fail == "RETRY" and not re.fullmatch(r"0*(?:[0-9]{1,2}|100)", each.on_fail_value[:20]):
            yield each.fault("syntax", "RETRY takes a number from 0 to 100.")
        if each.guard:
            variables = list(VARIABLE.finditer(each.guard.operand))
            if any(found[3] for found in variables):
                yield each.fault("syntax", "A condition takes no cast: <, <=, > and >= read both sides as numbers.")
            elif each.guard.operator[0] in "<>" and not variables and math.isnan(number(each.guard.operand)):
                yield each.fault(
                    "syntax", f"{each.guard.operator} compares numbers, and “{each.guard.operand}” is none."
                )


def _reach(statements: Sequence[Statement]) -> Iterator[Fault]:
    if not any(each.responds or each.action == "TERMINATE" for each in statements):
        line = statements[-1].line if statements else 1
        yield Fault("The program never ends: add a @RESPOND or a TERMINATE.", line=line, column=1, kind="no_ending")
    flow = Flow(statements)
    reached, fresh = set(), [0]
    while fresh:
        if (place := fresh.pop()) not in reached and place < len(flow.units):
            reached.add(place)
            fresh += flow.successors(place)
    for place in sorted(reached):
        if place + 1 < len(flow.units) and place + 1 not in reached:
            last, lost = flow.units[place][-1], flow.units[place + 1][0]
            message = f"{lost.id} (line {lost.line}) can't be reached: nothing runs after {last.id}, or jumps there."
            yield last.fault("unreachable_steps", message)
