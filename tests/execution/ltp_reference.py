"""Random LTP programs, and an interpreter that runs them one line at a time, to hold the compiler against.

It shares no code with the compiler: programs are made as data and written out as text.
"""

import json
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from random import Random

RESULTS = [0, 1, 2, 3, "2", None, "", " Yes", {"n": 1}, {"n": 3}, {}]
TESTS = {
    "IS_EMPTY({})": lambda value: value in (None, "", [], {}),
    "{}": lambda value: value not in (None, "", [], {}),
    "{} > 1": lambda value: value in (2, 3, "2"),
    "{} <= 1": lambda value: value in (0, 1),
    '{} == "yes"': lambda value: value == " Yes",
    "{} != 2": lambda value: value not in (2, "2"),
    "{}.n >= 2": lambda value: value == {"n": 3},
}


class Endless(Exception):
    pass


class World:
    """What the program's one tool does: it depends on the label, the argument and how often they were seen."""

    def __init__(self, seed):
        self.seed, self.seen, self.calls = seed, Counter(), []

    def call(self, label, value=None):
        key = (label, json.dumps(value))
        self.seen[key] += 1
        self.calls.append(key)
        dice = Random(f"{self.seed} {key} {self.seen[key]}")
        if label == 0:
            return dice.sample(range(4), dice.randrange(4))
        if dice.random() < 0.13:
            raise RuntimeError("It broke.")
        return dice.choice(RESULTS)


@dataclass
class Line:
    label: int
    #: call, each, goto or respond
    kind: str
    reads: str
    writes: str | None = None
    cast: bool = False
    test: tuple[str, str] | None = None
    target: int = 0
    on_fail: str = ""

    def __str__(self):
        test = f"?IF ({self.test[0].format('$' + self.test[1])}) THEN " if self.test else ""
        output = f" > ${self.writes}{':int' if self.cast else ''}" if self.writes else ""
        call = f"@ACT (label={self.label}, value=${self.reads}){output}"
        body = {
            "call": test + call,
            "each": f"?FOREACH ($one IN $list) THEN {test}{call}",
            "goto": f"{test}GOTO S{self.target}",
            "respond": f'{test}@RESPOND ("S{self.label}")',
        }[self.kind]
        handler = {"GOTO": f"GOTO S{self.target}", "RETRY": "RETRY(2)", "TERMINATE": 'TERMINATE ("Stopped")'}
        return f"S{self.label}: {body}" + (f" ON_FAIL {handler[self.on_fail]}" if self.on_fail else "")


def program(seed):
    """Units, each a list of lines that run at once."""
    dice, units, known, label = Random(seed), [], ["list"], 0
    for _ in range(dice.randint(3, 9)):
        unit = []
        for _ in range(dice.choice([1, 1, 1, 1, 1, 2, 3])):
            kind = dice.choices(["call", "each", "goto", "respond"], [10, 2, 6, 0.5])[0] if label else "call"
            names = [*known[1:] * 2, "one"] if kind == "each" else known[1:] or known
            line = Line(label := label + 1, kind, "one" if kind == "each" else dice.choice(names))
            if dice.random() < {"goto": 0.92, "respond": 1}.get(kind, 0.3):
                line.test = dice.choice(list(TESTS)), dice.choice(names)
            if kind in ("call", "each"):
                line.writes, line.cast = dice.choice(["a", "a", "b", "c", None]), dice.random() < 0.1
                line.on_fail = dice.choices(["GOTO", "RETRY", "TERMINATE", ""], [6, 4, 0.5, 1])[0]
            unit.append(line)
        known += [line.writes for line in unit if line.writes]
        units.append(unit)
    units += [[Line(label := label + 1, "call", name, on_fail="RETRY")] for name in dict.fromkeys(known[1:])]
    units.append([Line(label + 1, "respond", "list")])
    for line in (line for unit in units for line in unit):
        line.target = dice.choice([unit[0].label for unit in units if unit[0] is not line])
    # Left to chance few loops would go round, so some go back to a call and test what it yields.
    calls = [call for call, *others in units if call.kind == "call" and call.writes and not (call.test or others)]
    for line in (line for unit in units for line in unit if line.kind == "goto" and dice.random() < 0.6):
        if earlier := [call for call in calls if call.label < line.label]:
            head = dice.choice(earlier)
            line.target, line.test = head.label, (dice.choice(["{}", "{} != 2", "{} > 1"]), head.writes)
    return units


def text_of(units):
    blocks = ["\n".join(map(str, ["@PARALLEL {", *unit, "}"] if unit[1:] else unit)) for unit in units]
    return "\n".join(["S0: @ACT (label=0) > $list", *blocks])


def interpret(units, world):
    """The run's status and output. Raises `Endless` after a dozen backward jumps."""
    places = {unit[0].label: place for place, unit in enumerate(units)}
    values, place, backward = {"list": world.call(0)}, 0, 0
    while place < len(units):
        before, failed = dict(values), []
        for line in units[place]:
            try:
                if line.kind == "each":
                    values[line.writes] = _each(line, before, world)
                elif line.kind == "call" and _holds(line, before):
                    values[line.writes] = _call(line, before, world)
            except RuntimeError:
                failed.append(line)
        if any(line.on_fail != "GOTO" for line in failed):
            return "failed", None
        taken = failed + [line for line in units[place] if line.kind in ("goto", "respond") and _holds(line, before)]
        if taken and taken[0].kind == "respond":
            return "completed", f"S{taken[0].label}"
        following = places[taken[0].target] if taken else place + 1
        if (backward := backward + (following <= place)) > 12:
            raise Endless
        place = following
    return "completed", None


def in_order(calls, units):
    """The calls, less the order of those that run at once."""
    places = {line.label: place for place, unit in enumerate(units) for line in unit}
    return [sorted(together) for _, together in groupby(calls, lambda call: places.get(call[0]))]


def _holds(line, values):
    return line.test is None or TESTS[line.test[0]](values.get(line.test[1]))


def _call(line, values, world):
    for left in reversed(range(3 if line.on_fail == "RETRY" else 1)):
        try:
            result = world.call(line.label, values.get(line.reads))
            break
        except RuntimeError:
            if not left:
                raise
    if line.cast and line.writes:
        if result not in (0, 1, 2, 3, "2"):
            raise RuntimeError("Not a number.")
        return int(result)
    return result


def _each(line, values, world):
    """Items run at once, so one that fails doesn't stop the others."""
    results, failure = [], None
    for seen in (values | {"one": item} for item in values["list"]):
        try:
            results += [_call(line, seen, world)] if _holds(line, seen) else []
        except RuntimeError as error:
            failure = error
    if failure:
        raise failure
    return results
