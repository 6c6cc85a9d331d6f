"""A checked program as a plan.

Statements become steps that wait for each other in order. A jump becomes a step that is true when it is taken,
and the steps that it passes over have a `when` that says so. A backward jump makes an `until` group, whose
output carries variables and jumps to the next iteration and out of the loop.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plans.format import limits
from plans.format.tooling import ToolSpec
from plans.importers.ltp.flow import Flow
from plans.importers.ltp.program import Statement
from plans.importers.ltp.statements import Step, Steps, both, tidy, work_of
from plans.importers.ltp.variables import UNSET, Value, lenient_text

MAX_ITERATIONS = 100
OPEN_JUMPS = 50


class Jump(NamedTuple):
    #: The path of a value that is true if the jump was taken.
    path: str
    target: int
    #: The id of the step that first says so.
    name: str

    @property
    def taken(self) -> str:
        return "{{ " + self.path + " ?? false }}"


@dataclass
class Level:
    """The steps of the plan, or of one loop, so far."""

    values: dict[str, Value]
    steps: list[Step] = field(default_factory=list)
    #: The steps that the next statement waits for.
    last: list[str] = field(default_factory=list)
    #: The latest step that can't be skipped. A step that waits only for skipped steps would be skipped too.
    anchor: str | None = None
    #: The jumps that pass over the next statement if they were taken.
    jumps: list[Jump] = field(default_factory=list)

    @property
    def reached(self) -> str:
        return both(*(f"not {jump.taken}" for jump in self.jumps))


def compile_program(
    statements: Sequence[Statement], tools: Mapping[str, ToolSpec]
) -> tuple[dict[str, Any], dict[str, int]]:
    """The plan's steps and output, and the line of each step."""
    compiler, top = _Compiler(Flow(statements), tools), Level({})
    compiler.sequence(top, 0, len(compiler.flow.units) - 1)
    # An ending gives the run its output. Saying so keeps a program that reaches none from calling a model.
    endings = [step["id"] for step in top.steps if step.get("tool") == "finish"]
    output = Value(tuple(endings[-OPEN_JUMPS:])).reference(otherwise="null")
    return {"steps": [tidy(step) for step in top.steps], "output": output}, compiler.maker.lines


class _Compiler:
    def __init__(self, flow: Flow, tools: Mapping[str, ToolSpec]) -> None:
        self.flow, self.tools, self.maker = flow, tools, Steps()

    def sequence(self, level: Level, place: int, last: int, head: int | None = None) -> None:
        while place <= last:
            first = self.flow.units[place][0]
            level.jumps = [jump for jump in level.jumps if jump.target != place]
            if len(level.jumps) > OPEN_JUMPS:
                raise first.refusal("too_large", f"At most {OPEN_JUMPS} jumps may pass over one step.")
            if len(self.maker.lines) > limits.STEPS:
                raise first.refusal(
                    "too_large", f"A plan holds at most {limits.STEPS:,} steps, casts and jumps included."
                )
            if place in self.flow.loops and place != head:
                self.loop(level, place, self.flow.loops[place])
                place = self.flow.loops[place] + 1
            else:
                self.unit(level, place)
                place += 1

    def needs(self, level: Level, statement: Statement) -> list[str]:
        return list(dict.fromkeys([*level.last, self.anchor(level, statement)])) if level.last else []

    def anchor(self, level: Level, statement: Statement) -> str:
        if level.anchor is None:
            level.steps.insert(0, start := self.flag(statement, "start", "Start"))
            level.anchor = start["id"]
        return str(level.anchor)

    def flag(self, statement: Statement, name: str, description: str, **fields: Any) -> Step:
        return self.maker.make(statement, name, description, tool="value", args={"value": True}, **fields)

    def unit(self, level: Level, place: int) -> None:
        """The calls of a block run at once. Its jumps and endings follow, in order; all see the same variables."""
        unit = self.flow.units[place]
        seen = level.values if len(unit) == 1 else dict(level.values)
        for group in ([each for each in unit if not each.steers], *([each] for each in unit if each.steers)):
            if not group:
                continue
            needs = self.needs(level, group[0])
            last: list[str] = []
            jumps: list[Jump] = []
            for statement in group:
                ends, jump = self.statement(level, place, statement, seen, needs)
                if jump and (rivals := [other for other in jumps if other.target != jump.target]):
                    when = both(jump.taken, *(f"not {other.taken}" for other in rivals[:OPEN_JUMPS]))
                    level.steps.append(
                        first := self.flag(statement, "jump", "Jump, if no earlier member did", when=when)
                    )
                    ends, jump = [*ends, first["id"]], Jump(first["id"], jump.target, first["id"])
                last, jumps = last + ends, jumps + ([jump] if jump else [])
            level.last, level.jumps = last, level.jumps + jumps

    def statement(
        self, level: Level, place: int, statement: Statement, seen: Mapping[str, Value], needs: list[str]
    ) -> tuple[list[str], Jump | None]:
        """Add a statement's steps. Gives those that end it, and the jump that it may take."""
        work = work_of(statement, seen, self.tools, self.maker, bool(level.jumps))
        when, result = both(level.reached, work.guard), work.steps[-1]["id"]
        for step in work.steps[: work.entries]:
            step.update(needs=needs, when=step.get("when") or when)
        level.steps += work.steps
        if not when:
            level.anchor = work.steps[0]["id"]
        if statement.target:
            return [result], Jump(result, self.flow.place[statement.target], result)
        failed = self.handler(level, statement, work.steps, seen)
        jump = (
            Jump(failed, self.flow.place[statement.fail_target], failed) if failed and statement.fail_target else None
        )
        onward = self.flow.successors(place)
        if statement.output and self.flow.is_live(statement.output, onward):
            past = [each.target for each in level.jumps] + (onward if work.guard else self.flow.jumps(place))
            unset = " or ".join(filter(None, [when and f"not ({when})", jump and jump.taken]))
            self.assign(level, statement, statement.output, Value((result,), type=work.yields), unset, past)
        return [result, *filter(None, [failed])], jump

    def handler(self, level: Level, statement: Statement, steps: list[Step], seen: Mapping[str, Value]) -> str | None:
        """Add the step that runs if the statement fails, where it needs one."""
        if statement.on_fail in (None, "RETRY") or not statement.on_fail_value or statement.action == "RE-PLAN":
            return None
        for step in steps:
            step["on_failure"] = "continue"
        watching = {"needs": [step["id"] for step in steps], "trigger": "failure"}
        if statement.fail_target:
            made = self.flag(statement, "failed", f"ON_FAIL GOTO {statement.fail_target}", **watching)
        else:
            args = {"message": lenient_text(statement.on_fail_value, seen)}
            made = self.maker.make(statement, "failed", "ON_FAIL TERMINATE", tool="fail", args=args, **watching)
        level.steps.append(made)
        return str(made["id"])

    def assign(self, level: Level, statement: Statement, name: str, new: Value, unset: str, past: list[int]) -> None:
        """Set a variable. When `unset` holds it is not set after all, and the program goes on at one of `past`."""
        if unset and self.flow.is_live(name, past):
            paths = new.paths
            if old := level.values.get(name):
                args, needs = {"value": old.reference(otherwise="null")}, [self.anchor(level, statement)]
                said = f"Keep ${name} if {statement.id} doesn't set it"
                level.steps.append(
                    self.maker.make(statement, f"keep_{name}", said, tool="value", args=args, needs=needs, when=unset)
                )
                paths += (level.steps[-1]["id"],)
            new = Value(paths, sure=False)
        level.values[name] = new

    def loop(self, level: Level, head: int, last: int) -> None:
        flow, first = self.flow, self.flow.units[head][0]
        written = flow.written(head, last)
        carried = [name for name in written if flow.is_live(name, [head])]
        needs, when = self.needs(level, first), level.reached
        inner = self.enter(level, first, written, carried)
        self.sequence(inner, head, last, head)
        again = [jump for jump in inner.jumps if jump.target == head]
        out = [jump for jump in inner.jumps if jump.target != head]
        onward = [last + 1, *(jump.target for jump in out)]
        later = [name for name in written if name in inner.values and flow.is_live(name, onward)]
        output = {name: inner.values[name].reference(otherwise="null") for name in carried + later}
        output |= {f"jump-{jump.name}": jump.taken for jump in out}
        until = both(*(f"not {jump.taken}" for jump in again)) or "true"
        group = self.maker.make(first, "loop", f"Repeat while a step jumps back to {first.id}", steps=inner.steps)
        group.update(needs=needs, when=when, output=output, until=until, max_iterations=MAX_ITERATIONS)
        level.steps.append(group)
        level.last, level.anchor = [group["id"]], level.anchor if when else group["id"]
        for name in later:
            sure = name not in carried or level.values.get(name, UNSET).sure
            new, past = Value((f"{group['id']}.{name}",), sure), [jump.target for jump in level.jumps]
            self.assign(level, first, name, new, when and f"not ({when})", past)
        level.jumps += [Jump(f"{group['id']}.jump-{jump.name}", jump.target, jump.name) for jump in out]

    def enter(self, level: Level, first: Statement, written: list[str], carried: list[str]) -> Level:
        """The level of a loop's body, which starts by reading the variables that an iteration hands to the next."""
        inner = Level({name: value for name, value in level.values.items() if name not in written})
        if carried:
            start = {name: level.values.get(name, UNSET).reference(otherwise="null") for name in carried}
            # Falling back on the whole, not on each variable, keeps one that became null from turning back.
            before = self.maker.make(
                first, "before", "The variables before the loop", tool="value", args={"value": start}
            )
            before["needs"] = [self.anchor(level, first)]
            level.steps.append(before)
            args = {"value": "{{ previous ?? " + before["id"] + " }}"}
            inner.steps.append(now := self.maker.make(first, "now", "The variables so far", tool="value", args=args))
            inner.anchor = now["id"]
            inner.values |= {
                name: Value((f"{now['id']}.{name}",), level.values.get(name, UNSET).sure) for name in carried
            }
        return inner
