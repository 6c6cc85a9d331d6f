"""The client against the ways in which real servers differ and fail."""

import json
import threading
from decimal import Decimal
from email.utils import formatdate
from time import time

import pytest

from plans.budgets import set_budget
from plans.errors import BudgetExceeded
from plans.llm.client import complete
from plans.llm.errors import ModelError
from plans.llm.prompts import chat
from plans.models import Charge
from tests.fakes.model import Reply
from tests.plans.planning.test_drafting import BAD, GOOD, SUM

PLAN = json.dumps(GOOD)


@pytest.fixture
def ask(model, step_context):
    return lambda text="Hello", **context: complete(chat("Be brief.", text), payer=step_context(**context), role="step")


def form_of(request):
    return request.get("response_format", {}).get("type")


def strict_fault(schema, where="#"):
    """What OpenAI's strict mode would say of a schema; None if it takes it."""
    known = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "$ref", "$defs"}
    if unknown := schema.keys() - known - {"description", "pattern"}:
        return f"Invalid schema at {where}: {unknown} is not permitted."
    if not schema.keys() & {"type", "anyOf", "$ref"} or ("$ref" in schema and len(schema) > 1):
        return f"Invalid schema at {where}: it must have a type, or a $ref alone."
    if schema.get("type") == "array" and "items" not in schema:
        return f"Invalid schema at {where}: array schema missing items."
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False or set(schema.get("required", ())) != set(schema["properties"])
    ):
        return f"Invalid schema at {where}: every property is required, and no other is allowed."
    inner = schema.get("properties", {}) | schema.get("$defs", {}) | dict(enumerate(schema.get("anyOf", ())))
    inner |= {"items": schema["items"]} if "items" in schema else {}
    return next(filter(None, (strict_fault(each, f"{where}/{name}") for name, each in inner.items())), None)


@pytest.mark.parametrize("taken", ["json_object", None])
def test_m1_a_server_that_refuses_json_schema_is_asked_more_plainly_and_remembered(drafted, model, taken):
    model.refuses = lambda request: form_of(request) not in (taken, None) and "This response_format is unavailable"
    plan = drafted("Add", GOOD)
    assert (plan.current.errors, form_of(model.requests[-1]), plan.charges.count()) == ([], taken, 1)
    model.requests.clear()
    assert (drafted("Add again", GOOD).status, len(model.requests)) == ("draft", 1)


def test_m1_a_server_that_ignores_the_schema_and_talks(drafted, model):
    assert drafted("Add", "Sure! First add the numbers.", f"Here it is: {PLAN} Enjoy {{it}}.").current.errors == []
    model.otherwise = "I would add them."
    plan = drafted("Add")
    assert (plan.status, plan.charges.count()) == ("failed", 3)
    assert "text instead of JSON: “I would add them.”" in plan.error


def test_a_reply_that_nests_without_end_is_refused_for_that(drafted, model):
    model.otherwise = '{"steps": [{"id": "a", "tool": "cast", "args": {"value": ' + "[" * 2000 + "]" * 2000 + "}}]}"
    plan = drafted("Add")
    assert plan.status == "failed"
    assert "nest at most 100 deep" in plan.error


@pytest.mark.parametrize("context", [4096, 128_000])
def test_m1_a_server_that_enforces_strict_rules(drafted, model, settings, context):
    settings.PLANNER_MODEL_CONTEXT = context
    model.refuses = lambda request: strict_fault(request["response_format"]["json_schema"]["schema"])
    args = {"task": "Count", "data": None, "schema": {"json_text": '{"type": "number"}'}, "max_tokens": None}
    step = {"id": "n", "description": "Count", "call": {"tool": "llm", "args": args}, "when": None, "needs": None}
    plan = drafted("Count", {"steps": [step], "inputs": None, "output": None, "question": None})
    assert model.requests[-1]["response_format"]["json_schema"]["strict"] is True
    assert plan.current.errors == []
    assert plan.current.spec["steps"][0]["args"] == {"task": "Count", "schema": {"type": "number"}}


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        f"<think>Perhaps {json.dumps(BAD)}? No.</think>\n{PLAN}",
        f"Perhaps ```json\n{json.dumps(BAD)}\n```? No.</think>{PLAN}",
        f"The plan:\n```json\n{PLAN}\n```\nDone.",
    ],
)
def test_m2_the_plan_is_found_behind_thoughts_and_fences(drafted, model, text, stream):
    plan = drafted("Add", Reply(text, stream=stream))
    assert (plan.current.spec["steps"][0]["tool"], len(model.requests)) == (SUM["tool"], 1)


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("reply", "says"),
    [
        ({"content": None}, "empty reply"),
        ({"content": f"<think>Perhaps {PLAN}"}, "empty reply"),
        ({"content": PLAN, "finish_reason": "length"}, "cut off at its length limit"),
        ({"content": None, "refusal": "I can't help with that."}, "refused: I can't help with that."),
        ({"content": "", "finish_reason": "content_filter"}, "content filter"),
    ],
)
def test_m2_a_useless_reply_is_a_distinct_error_and_is_charged(drafted, reply, says, stream):
    plan = drafted("Add", Reply(**reply, stream=stream))
    assert (plan.status, plan.current, [charge.tokens for charge in plan.charges.all()]) == ("failed", None, [50])
    assert says in plan.error


@pytest.mark.parametrize(
    "refused",
    [
        ["max_tokens"],
        ["max_completion_tokens"],
        ["temperature"],
        ["stream_options"],
        ["max_tokens", "temperature", "stream"],
    ],
)
def test_m3_a_refused_parameter_is_dropped_but_never_the_cap(drafted, model, refused):
    model.refuses = lambda request: next((f"Unsupported parameter: '{n}'." for n in refused if n in request), None)
    assert drafted("Add", GOOD).status == "draft"
    assert all(request.get("max_tokens") or request.get("max_completion_tokens") for request in model.requests)
    assert (form_of(model.requests[-1]), Charge.objects.count()) == ("json_schema", 1)


def test_m3_a_server_that_takes_no_cap_is_not_called_without_one(ask, model):
    model.refuses = lambda request: f"Unsupported parameter: {next(name for name in request if name[:4] == 'max_')}"
    with pytest.raises(ModelError, match="status 400: Unsupported parameter: max_completion_tokens"):
        ask()
    assert len(model.requests) == 2


def test_m3_a_cap_above_the_servers_limit_is_lowered(ask, model):
    model.refuses = lambda request: request["max_tokens"] > 1024 and "max_tokens is too large: at most 1024 are allowed"
    model.say("Hi")
    assert (ask(), model.requests[-1]["max_tokens"]) == ("Hi", 1024)


def test_m4_a_prompt_past_the_context_is_refused_before_sending(ask, drafted, model, settings):
    settings.PLANNER_MODEL_CONTEXT = 2048
    with pytest.raises(ModelError, match=r"doesn't fit the context of gpt-4o-mini, which is 2,048"):
        ask("word " * 3000)
    assert "doesn't fit the context" in drafted("word " * 3000).error
    assert (model.requests, Charge.objects.count()) == ([], 0)


def test_m4_background_is_shortened_openly(drafted, model, settings):
    settings.PLANNER_MODEL_CONTEXT = 4096
    plan = drafted("Add the figures", GOOD, context="A long report. " * 20_000)
    draft, worked = model.requests
    for request in (draft, worked):
        assert len(request.text) / 3 + request["max_tokens"] < 4096 + 200
        assert "more characters were left out]" in request.last
        assert request.last.endswith("Add the figures")
    assert "The background was shortened to fit the model's context." in plan.drafting.notes


def test_m6_a_reply_without_usage_is_charged_a_marked_estimate(ask, model):
    model.say(Reply("word " * 400, usage=None))
    ask("word " * 800)
    charge = Charge.objects.get()
    assert (charge.estimated, charge.cost > 0) == (True, True)
    assert 400 <= charge.output_tokens <= 600
    assert 1200 <= charge.tokens <= 1800


def test_m6_thinking_that_is_only_in_the_total_is_charged_as_output(ask, model, settings):
    settings.PLANNER_MODEL_PRICE = (Decimal(1), Decimal(10))
    model.say(Reply("Hi", usage={"prompt_tokens": 40, "completion_tokens": 10, "total_tokens": 1040}))
    ask()
    charge = Charge.objects.get()
    assert (charge.tokens, charge.cost, charge.estimated) == (1040, Decimal("0.01004"), False)


def test_cached_tokens_cost_their_published_price(ask, model):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
    model.say(Reply("Hi", usage=usage))
    ask()
    assert Charge.objects.get().cost == (200 * Decimal("0.15") + 800 * Decimal("0.075") + 100 * Decimal("0.6")) / 10**6


def test_m6_an_unpriced_model_never_passes_a_money_limit_as_free(ask, model, settings, step_context, approver):
    settings.PLANNER_MODEL, model.otherwise = "home-made", "Hi"
    with pytest.raises(BudgetExceeded, match="price of home-made is unknown"):
        ask(max_cost=Decimal(5), run_id=step_context.plan.pk)
    assert ask() == "Hi"  # The default cap holds it by tokens.
    assert (Charge.objects.get().priced, len(model.requests)) == (False, 1)
    set_budget(plan=step_context.plan, max_cost=5, by=approver)
    with pytest.raises(BudgetExceeded, match="PLANNER_MODEL_PRICE"):
        ask()
    settings.PLANNER_MODEL_PRICE = (Decimal(0), Decimal(0))
    assert ask() == "Hi"


class Pauses(threading.Event):
    """Stands in for a step's cancellation flag, on which the client waits between tries."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return False


def test_retry_after_is_honoured_in_seconds_and_as_a_date(ask, model):
    date = formatdate(time() + 25, usegmt=True)
    model.say(*(Reply("Busy", status=429, headers={"Retry-After": when}) for when in (7, date)), "Hi")
    assert ask(cancelled=(pauses := Pauses()), timeout=300) == "Hi"
    assert (pauses.seconds[0], 7 < pauses.seconds[1] <= 25, Charge.objects.count()) == (7, True, 1)


@pytest.mark.parametrize(
    ("reply", "requests", "permanent"),
    [
        (Reply("Overloaded", status=503), 3, False),
        (Reply("Later", status=429, headers={"Retry-After": 3600}), 1, False),
        (Reply("insufficient_quota", status=429), 1, True),
        (Reply("Incorrect key test-key", status=401), 1, True),
    ],
)
def test_a_failing_server_is_tried_a_bounded_number_of_times_for_nothing(ask, model, reply, requests, permanent):
    model.otherwise = reply
    with pytest.raises(ModelError, match=f"status {reply.status}") as caught:
        ask()
    assert (len(model.requests), caught.value.permanent, Charge.objects.count()) == (requests, permanent, 0)
    assert "test-key" not in str(caught.value)


@pytest.mark.parametrize(("fault", "says"), [("hold", "timed out after 0.2 s"), ("drop", "broke off its reply")])
def test_a_lost_reply_is_charged_its_whole_reservation(ask, model, fault, says):
    never = threading.Event()
    model.say(Reply("Hi", **{fault: never}))
    with pytest.raises(ModelError, match=says):
        ask(timeout=0.2 if fault == "hold" else 30)
    never.set()
    charge = Charge.objects.get()
    assert (charge.estimated, charge.output_tokens, charge.held_until) == (True, 3000, None)
