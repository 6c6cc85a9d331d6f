from decimal import Decimal

import pytest

from plans.estimates import estimate
from plans.llm.text import prompt_tokens
from plans.planning.answering import MOST_RESULTS
from plans.review import approve_plan, create_plan
from tests.execution.engine.steps import call, step


def think(id="t", args=None, **fields):
    return call(id, "llm", {"task": "Name a colour."} | (args or {}), **fields)


@pytest.fixture
def estimated(approved, model):
    return lambda *steps, **fields: estimate(approved(*steps, **{"output": 1} | fields).current)


def test_a_plan_without_model_calls_costs_nothing_and_takes_its_longest_chain(estimated):
    waits = [call(name, "wait", {"seconds": seconds}) for name, seconds in (("a", 5), ("b", 20))]
    found = estimated(*waits, call("c", "wait", {"seconds": 1}, needs=["a", "b"]))
    assert (found.likely.seconds, found.worst.tokens, found.priced, found.suggested_cap) == (21, 0, True, None)


def test_the_estimate_is_of_the_real_prompt_and_price_and_then_of_past_runs(approved, finish, model):
    model.otherwise = "Red"
    plan = approved(think(args={"data": "word " * 1000}), output="{{ t }}")
    before = estimate(plan.current)
    finish(plan)
    prompt, cap = prompt_tokens(model.requests[0]["messages"]), model.requests[0]["max_tokens"]
    assert before.likely.tokens == prompt + 300
    assert before.likely.cost == (prompt * Decimal("0.15") + 300 * Decimal("0.6")) / 10**6
    assert (before.worst.tokens > prompt + cap, before.suggested_cap) == (True, Decimal("0.01"))
    after = estimate(plan.current)
    assert (after.likely.tokens, after.runs, after.steps["t"].measured, before.steps["t"].measured) == (
        50,
        1,
        True,
        False,
    )


def test_loops_multiply_both_cases_and_retries_only_the_worst(estimated):
    once = estimated(think())
    inputs = {"names": {"type": "array", "default": [1, 2, 3, 4]}}
    looped = estimated({"id": "g", "for_each": [1, 2], "steps": [think(for_each=[1, 2, 3], retries=1)]})
    assert (looped.likely.tokens, looped.worst.tokens) == (6 * once.likely.tokens, 12 * once.worst.tokens)
    assert looped.likely.seconds == once.likely.seconds  # Items run side by side.
    open_ended = estimated(think(for_each="{{ inputs.names }}"), inputs=inputs, max_cost=0.5)
    assert open_ended.likely.tokens == 4 * once.likely.tokens
    assert (open_ended.capped, open_ended.worst.cost) == (True, Decimal("0.5"))


def test_the_answer_and_replans_are_counted(estimated):
    assert estimated(step("a"), output=None).answer.likely.tokens > 0
    replanning = estimated(step("a", on_failure="replan"))
    assert (replanning.likely.cost, replanning.worst.cost > 0) == (0, True)


def test_an_agent_is_bounded_by_its_calls(estimated):
    few, many = (estimated(call("a", "agent", {"task": "Go", "tools": ["probe"], "max_calls": n})) for n in (1, 9))
    assert 0 < few.likely.tokens < many.likely.tokens < many.worst.tokens


def test_an_unpriced_model_is_shown_so_and_offers_no_cap(estimated, settings):
    settings.PLANNER_MODEL = "home-made"
    found = estimated(think())
    assert (found.priced, found.likely.tokens > 0, found.suggested_cap) == (False, True, None)


def test_the_suggested_cap_becomes_the_runs_and_lets_it_finish(namespace, approver, finish, model):
    model.otherwise = "Red"
    plan = create_plan(namespace, {"goal": "Colours", "steps": [think(for_each=[1, 2, 3])]}, by=approver)
    cap = estimate(plan.current).suggested_cap
    run = finish(approve_plan(plan, 1, by=approver, cap=cap))
    assert (run.status, namespace.budgets.get(run_id=run.pk).max_cost) == ("completed", cap)


def test_the_answer_is_estimated_from_no_more_results_than_it_is_shown(estimated):
    answer = estimated(*(think(f"t{number}") for number in range(200)), output=None).answer
    assert MOST_RESULTS < answer.likely.tokens < MOST_RESULTS + 1000
    assert answer.likely.tokens < answer.worst.tokens < 4 * MOST_RESULTS + 4000


def test_max_items_bounds_a_loop_over_an_input(estimated):
    once, loop = estimated(think()), {"id": "g", "steps": [think(for_each="{{ inputs.names }}")]}
    bounded = estimated(loop, inputs={"names": {"type": "array", "maxItems": 3}})
    assert (bounded.worst.tokens, bounded.worst.seconds) == (3 * once.worst.tokens, once.worst.seconds)
    assert (bounded.likely.tokens, bounded.open_ended) == (3 * once.likely.tokens, False)
    assert estimated(loop, inputs={"names": {"type": "array", "default": [1]}}).steps["g"].open_ended
