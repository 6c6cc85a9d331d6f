"""What a run of a version will take in tokens, money and time: the likely case and the worst."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_UP, Decimal
from typing import Any

from plans.budgets.ledger import DEFAULT_COST, DEFAULT_TOKENS
from plans.errors import Conflict
from plans.format import limits
from plans.format.analysis import longest_path
from plans.format.graph import roots
from plans.format.references import MissingKey, NoValue, Path, Reference, as_text, resolve, whole
from plans.format.spec import StepSpec
from plans.format.tooling import WAITING_TOOLS
from plans.history import history
from plans.llm.endpoints import Endpoint, find_endpoint
from plans.llm.prompts import step_messages
from plans.llm.structured import REPAIRS
from plans.llm.text import Message, compact, fenced, most_tokens, prompt_tokens
from plans.models import PlanVersion
from plans.planning.acting import MOST_CALLS, agent_messages
from plans.planning.answering import MOST_RESULTS, answer_messages
from plans.tools import Tool
from plans.tools.registry import tools_for

# Guesses, for use until past runs tell better.
ITEMS, ITERATIONS, AGENT_TURNS = 10, 3, 5
TEXT_TOKENS, VALUE_TOKENS, PAGE_TOKENS, PLAN_TOKENS = 300, 40, 2000, 3500
CALL_SECONDS, TOKENS_A_SECOND, NETWORK_SECONDS, LOCAL_SECONDS = 1.0, 60, 1.0, 0.02


@dataclass(frozen=True)
class Figures:
    tokens: int = 0
    cost: Decimal = Decimal(0)
    #: Waiting for people is not counted.
    seconds: float = 0.0

    def times(self, count: float, in_turn: float | None = None) -> Figures:
        """So many calls, of which `in_turn` (by default all) follow one another."""
        seconds = self.seconds * (count if in_turn is None else in_turn)
        return Figures(round(self.tokens * count), self.cost * Decimal(str(count)), seconds)

    def as_dict(self) -> dict[str, Any]:
        return {"tokens": self.tokens, "cost": round(float(self.cost), 10), "seconds": round(self.seconds, 3)}


def _total(parts: Sequence[Figures], seconds: float | None = None) -> Figures:
    seconds = sum(each.seconds for each in parts) if seconds is None else seconds
    return Figures(sum(each.tokens for each in parts), sum((each.cost for each in parts), Decimal(0)), seconds)


@dataclass(frozen=True)
class StepEstimate:
    """A step with all of its items. A group's figures include those of the steps inside."""

    id: str
    tool: str
    likely: Figures
    worst: Figures
    #: The likely figures come from past runs of this version.
    measured: bool = False
    #: It loops over a list of any length, so its worst case is that of the longest list allowed.
    open_ended: bool = False

    def as_dict(self) -> dict[str, Any]:
        figures = {"likely": self.likely.as_dict(), "worst": self.worst.as_dict()}
        return {"id": self.id, "tool": self.tool, "measured": self.measured, **figures}


@dataclass(frozen=True)
class Estimate:
    steps: dict[str, StepEstimate]
    #: The call that writes the answer, if there will be one.
    answer: StepEstimate | None
    likely: Figures
    #: With every retry, repair and replan, but no more than the run's cap allows.
    worst: Figures
    #: The run's limit in USD, and whether it is what bounds the worst case.
    cap: Decimal
    capped: bool
    #: The model that runs steps; empty if none is set up.
    model: str
    #: False if the plan calls a model whose price is unknown: costs then read 0.
    priced: bool
    #: How many past runs the figures draw on.
    runs: int

    @property
    def seconds(self) -> dict[str, float]:
        """Each step's likely time, for `analyse`."""
        return {name: step.likely.seconds for name, step in self.steps.items()}

    @property
    def open_ended(self) -> bool:
        return any(step.open_ended for step in self.steps.values())

    @property
    def suggested_cap(self) -> Decimal | None:
        """A cap for the approver to take: the worst case, rounded up to a cent. None if money can't bound the run."""
        return self.worst.cost.quantize(Decimal("0.01"), ROUND_UP) if self.priced and self.worst.cost else None

    def as_dict(self) -> dict[str, Any]:
        return {
            "likely": self.likely.as_dict(),
            "worst": self.worst.as_dict(),
            "steps": [step.as_dict() for step in self.steps.values()],
            "answer": self.answer and self.answer.as_dict(),
            "cap": float(self.cap),
            "suggested_cap": self.suggested_cap and float(self.suggested_cap),
            **{name: getattr(self, name) for name in ("capped", "model", "priced", "runs")},
        }


def estimate(version: PlanVersion) -> Estimate:
    if version.errors:
        raise Conflict("A plan with errors can't be estimated; mend them first.")
    return _Estimator(version).estimate()


class _Estimator:
    def __init__(self, version: PlanVersion) -> None:
        self.version, self.graph, self.spec = version, version.graph, version.graph.spec
        self.tools = tools_for(version.plan.namespace)
        self.model, self.past = find_endpoint("step"), history(version)
        self.defaults = {"inputs": self.spec.input_defaults}
        self.steps: dict[str, StepEstimate] = {}

    def estimate(self) -> Estimate:
        likely, worst = self._level(self.spec.steps, 1, 1)
        answer = None
        if self.model and self.spec.output is None:
            results = min(sum(self._output_tokens(step.id) for step in self.spec.steps), MOST_RESULTS)
            # A reservation counts bytes, of which a likely token has up to four.
            call = _call(self.model, answer_messages(self.spec.goal), results, TEXT_TOKENS, at_most=4 * MOST_RESULTS)
            answer = StepEstimate("answer", "", *call)
            likely, worst = _total([likely, answer.likely]), _total([worst, answer.worst])
        planner = find_endpoint("plan")
        if planner and any(step.on_failure == "replan" or step.tool == "replan" for step in self.graph.steps.values()):
            replan = _call(planner, [], PLAN_TOKENS, TEXT_TOKENS, planner.output_cap("plan"))[1]
            worst = _total([worst, replan.times(self.spec.max_replans * (1 + REPAIRS))])
        caps = [Decimal(str(each)) for each in (self.spec.max_cost, self.version.cost_cap) if each is not None]
        cap = min(caps, default=DEFAULT_COST)
        return Estimate(
            steps={name: self.steps[name] for name in self.graph.steps},
            answer=answer,
            likely=likely,
            worst=Figures(min(worst.tokens, DEFAULT_TOKENS), min(worst.cost, cap), worst.seconds),
            cap=cap,
            capped=worst.cost > cap or worst.tokens > DEFAULT_TOKENS,
            model=self.model.name if self.model else "",
            priced=not (self.model and worst.tokens) or self.model.priced,
            runs=self.past.runs,
        )

    def _level(self, steps: Sequence[StepSpec], rounds: float, most_rounds: int) -> tuple[Figures, Figures]:
        """Steps side by side, which the groups around them repeat: figures for all the rounds, time for one."""
        found = [self._step(step, rounds, most_rounds) for step in steps]
        likely_time = longest_path(self.graph, steps, {each.id: each.likely.seconds for each in found})[1]
        worst_time = longest_path(self.graph, steps, {each.id: each.worst.seconds for each in found})[1]
        return _total([each.likely for each in found], likely_time), _total([each.worst for each in found], worst_time)

    def _step(self, step: StepSpec, rounds: float, most_rounds: int) -> StepEstimate:
        count, most = self._repeats(step)
        past = self.past.steps.get(step.id)
        if past and step.for_each is not None:
            count = past.calls / max(rounds, 1)
        width = 1 if step.until else self.spec.max_parallel
        waves, most_waves = math.ceil(count / width), math.ceil(most / width)
        if step.steps:
            likely, worst = self._level(step.steps, rounds * count, most_rounds * most)
            likely, worst = likely.times(1, waves), worst.times(1, most_waves)
        else:
            likely, worst = self._once(step, self.tools.get(step.tool or ""))
            calls, attempts = rounds * count, 1 + step.retries
            if past:
                calls = past.calls
                spent = Figures(round(past.tokens), past.cost) if past.tokens else likely
                likely = Figures(spent.tokens, spent.cost, past.seconds)
            likely = Figures() if step.trigger == "failure" else likely.times(calls, waves)
            worst = worst.times(most_rounds * most * attempts, most_waves * attempts)
        worst = Figures(
            max(worst.tokens, likely.tokens), max(worst.cost, likely.cost), max(worst.seconds, likely.seconds)
        )
        open_ended = isinstance(step.for_each, str) and most == limits.LOOP_ITEMS
        open_ended |= any(self.steps[each.id].open_ended for each in step.steps or ())
        self.steps[step.id] = StepEstimate(step.id, step.tool or "", likely, worst, past is not None, open_ended)
        return self.steps[step.id]

    def _repeats(self, step: StepSpec) -> tuple[float, int]:
        if step.max_iterations:
            return min(ITERATIONS, step.max_iterations), step.max_iterations
        if isinstance(step.for_each, str):
            items, most = self._known(step.for_each), self._most_items(step.for_each)
            return len(items) if isinstance(items, list) else min(ITEMS, most), most
        return (1, 1) if step.for_each is None else (len(step.for_each), len(step.for_each))

    def _most_items(self, template: str) -> int:
        """An input's `maxItems` bounds a loop over it. Its default doesn't: a run may be given a longer list."""
        match whole(template):
            case Reference((Path("inputs", (str(name),)),)):
                if isinstance(most := self.spec.inputs[name].get("maxItems"), int):
                    return min(most, limits.LOOP_ITEMS)
        return limits.LOOP_ITEMS

    def _known(self, template: Any) -> Any:
        """The value if inputs' defaults give it, else the template."""
        try:
            return resolve(template, self.defaults)
        except MissingKey, NoValue:
            return template

    def _once(self, step: StepSpec, tool: Tool | None) -> tuple[Figures, Figures]:
        timeout = step.timeout or (tool.timeout if tool else 0)
        if self.model and step.tool in ("llm", "agent"):
            likely, worst = self._thinking(step, self.model)
            return likely, Figures(
                worst.tokens, worst.cost, timeout * (self._turns(step) if step.tool == "agent" else 1)
            )
        if step.tool == "wait" and isinstance(pause := self._known(step.args.get("seconds")), int | float):
            return Figures(seconds=pause), Figures(seconds=pause)
        remote = tool and (tool.untrusted or tool.writes_outside(step.args))
        usual = self.past.tool_seconds.get(step.tool or "", NETWORK_SECONDS if remote else LOCAL_SECONDS)
        return Figures(seconds=0 if step.tool in WAITING_TOOLS else usual), Figures(seconds=timeout)

    def _thinking(self, step: StepSpec, model: Endpoint) -> tuple[Figures, Figures]:
        task, data, schema = (self._known(step.args.get(name)) for name in ("task", "data", "schema"))
        material, unknown = "" if data is None else fenced(data), sum(map(self._output_tokens, roots(step.args)))
        if step.tool == "llm":
            messages = step_messages(as_text(task), material, compact(schema) if schema else "")
            cap = wanted if isinstance(wanted := step.args.get("max_tokens"), int) else None
            likely, worst = _call(model, messages, unknown, self._output_tokens(step.id), cap)
            return likely, worst.times(1 + REPAIRS if schema else 1)
        listed: Any = step.args["tools"]
        tools = {name: self.tools[name] for name in listed if name in self.tools}
        turns = self._turns(step)
        messages = agent_messages(as_text(task), tools, schema, turns, material)
        likely, worst = _call(model, messages, unknown + PAGE_TOKENS, 2 * VALUE_TOKENS)
        return likely.times(min(AGENT_TURNS, turns)), worst.times(turns * (1 + REPAIRS))

    def _turns(self, step: StepSpec) -> int:
        return 1 + (calls if isinstance(calls := step.args.get("max_calls"), int) else MOST_CALLS)

    def _output_tokens(self, name: str) -> int:
        if (step := self.graph.steps.get(name)) is None:
            return VALUE_TOKENS
        tool = self.tools.get(step.tool or "")
        if tool and tool.name in ("llm", "agent"):
            return VALUE_TOKENS if step.args.get("schema") else TEXT_TOKENS
        reads = tool and (tool.untrusted or tool.name.startswith("read"))
        return round((PAGE_TOKENS if reads else VALUE_TOKENS) * self._repeats(step)[0])


def _call(
    model: Endpoint, messages: Sequence[Message], unknown: int, reply: int, cap: int | None = None, at_most: int = 0
) -> tuple[Figures, Figures]:
    """One model call whose prompt has about `unknown` more tokens, `at_most` if given, that only the run will tell."""
    cap = model.output_cap("step", cap)
    room = max(0, model.context_size - cap)
    prompt, reply = min(room, prompt_tokens(messages) + unknown), min(reply, cap)
    most = room if unknown and not at_most else min(room, most_tokens(messages) + at_most)
    likely = Figures(prompt + reply, model.cost(prompt, reply), CALL_SECONDS + reply / TOKENS_A_SECOND)
    return likely, Figures(most + cap, model.cost(most, cap), model.timeout)
