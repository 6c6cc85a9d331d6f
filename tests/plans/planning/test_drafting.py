import threading
from datetime import timedelta

import pytest
from django.utils import timezone

from execution.runs import cancel_plan
from execution.waiting import wait_for_plan
from plans import relevance
from plans.budgets import set_budget
from plans.errors import Conflict, Forbidden, Invalid
from plans.models import Charge, Drafting, Event, Fact, LanguageModel, Plan, PlanTemplate, Secret
from plans.planning import drafter
from plans.planning.drafting import answer_question, draft_plan, redraft_plan, revise_plan, stop_drafting
from plans.planning.outlines import listed_steps
from plans.review import approve_plan, create_plan
from plans.tasks import sweep_planning
from tests.execution.engine.steps import call, step
from tests.fakes.model import FakeModel, Reply
from tests.model_fixtures import finish_drafting

SUM = {"id": "sum", "description": "Add up", "tool": "calculate", "args": {"expression": "1 + 2"}}
GOOD = {"steps": [SUM], "output": "{{ sum }}"}
BAD = {"steps": [SUM | {"tool": "calculator"}]}


def test_a_goal_becomes_a_validated_draft_in_one_charged_call(drafted, model):
    plan = drafted("Add one and two", GOOD, context="They are apples.")
    assert (plan.status, plan.current.origin, plan.current.errors) == ("draft", "drafted", [])
    assert plan.current.spec == {"goal": "Add one and two", **GOOD, "steps": [SUM | {"on_failure": "replan"}]}
    [request], [charge] = model.requests, plan.charges.all()
    assert "They are apples." in request.last
    assert (charge.tokens, charge.run_id, charge.held_until) == (50, None, None)


def test_a_model_sets_no_limit_goal_or_waiver(drafted):
    plan = drafted("Add", GOOD | {"goal": "Other", "max_cost": 500, "max_replans": 20, "waivers": ["sum"]})
    assert (set(plan.current.spec), plan.goal, plan.current.waivers) == ({"goal", "steps", "output"}, "Add", [])


def test_p1_a_repair_names_the_step_and_field(drafted, model):
    assert drafted("Add", BAD, GOOD).current.errors == []
    assert "step sum, tool: There is no tool calculator. Did you mean calculate" in model.requests[1].last


def test_p2_a_plan_that_stays_bad_ends_as_an_editable_draft_with_every_call_charged(drafted, model):
    model.otherwise = BAD
    plan = drafted("Add")
    assert (plan.status, plan.current.errors[0]["step"]) == ("draft", "sum")
    assert len(model.requests) == plan.charges.count() == 3


def test_p4_a_missing_fact_is_asked_for(drafted, model, approver):
    plan = drafted("Mail the report", {"steps": [], "question": "To whom?"}, GOOD)
    assert (plan.status, plan.drafting.question, plan.current) == ("failed", "To whom?", None)
    plan = finish_drafting(answer_question(plan, "ada@example.com", by=approver))
    assert (plan.status, plan.error, plan.drafting.question) == ("draft", "", "")
    assert "To whom?\nThe answer: ada@example.com" in model.requests[1].last
    with pytest.raises(Conflict, match="no open question"):
        answer_question(plan, "again", by=approver)


def test_p4_or_declared_as_a_required_input(drafted, model):
    step = {"id": "who", "tool": "value", "args": {"value": "{{ inputs.to }}"}}
    plan = drafted("Mail the report", {"steps": [step], "inputs": {"to": {"type": "string"}}})
    assert (plan.current.errors, plan.current.spec["inputs"]) == ([], {"to": {"type": "string"}})
    assert "Never invent a recipient" in model.requests[0].text


@pytest.mark.parametrize(
    ("goal", "suggested"),
    [
        ("Summarise our relationship with Acme", False),
        ("Do not deploy anything, list open tickets", False),
        ("Deploy the shop", True),
    ],
)
def test_p5_templates_are_suggested_by_whole_words_and_never_chosen(namespace, approver, goal, suggested):
    PlanTemplate.objects.create(namespace=namespace, name="deploy", keywords="ship release", spec=GOOD)
    plan = draft_plan(namespace, goal, by=approver)
    assert ("deploy" in plan.drafting.templates, plan.current) == (suggested, None)


def test_p6_without_a_model_the_error_says_how_to_add_one(namespace, approver, model, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_API_KEY = ""
    plan = draft_plan(namespace, "Add one and two", by=approver)
    assert (plan.status, plan.goal, model.requests) == ("failed", "Add one and two", [])
    assert "OPENAI_API_KEY" in plan.error
    assert "Ollama" in plan.error
    settings.OPENAI_BASE_URL = model.url  # A local server needs no key.
    model.say(GOOD)
    assert finish_drafting(redraft_plan(plan, by=approver)).status == "draft"


def test_p6_each_kind_of_call_goes_to_the_model_set_up_for_it(namespace, approver, finish, model):
    with FakeModel() as worker:
        LanguageModel.objects.create(name="worker", base_url=worker.url, runs_steps=True)
        model.say(BAD, {"steps": [step("a", fail=9)]}, {"steps": [call("t", "llm", {"task": "Think"})]})
        worker.say("A thought", "The answer")
        plan = wait_for_plan(draft_plan(namespace, "Think", by=approver), 60)
        run = finish(approve_plan(plan, 1, by=approver))
    assert (run.output, run.answer) == ("A thought", "The answer")
    assert [[each.is_planning for each in server.requests] for server in (model, worker)] == [[True] * 3, [False] * 2]
    assert "test-key" not in str(worker.requests[0].headers)


def test_p6_without_a_model_a_step_that_needs_one_says_how_to_add_it(approved, finish):
    assert "OPENAI_API_KEY" in finish(approved(call("t", "llm", {"task": "Think"}))).error


def test_facts_that_bear_on_the_goal_are_its_background(drafted, model, namespace):
    for content in ("The warehouse is in Lyon.", "The cat is black."):
        Fact.objects.create(namespace=namespace, content=content, terms=relevance.terms(content))
    drafted("Count the warehouse's stock", GOOD)
    assert ("Lyon" in model.requests[0].last, "black" in model.requests[0].text) == (True, False)


@pytest.mark.parametrize(
    ("goal", "steps"),
    [
        ("Release:\r\n- build it\r\n- test it\r\n", ["Build it", "Test it"]),
        ("1. build v2.1 2. test it 3) ship it", ["Build v2.1", "Test it", "Ship it"]),
        ("First build it, then test it, and finally ship it.", ["Build it", "Test it", "Ship it"]),
        ("Find the first prime after 100. Next year is fine", []),
        ("If it rains then stay in", []),
        ("Add 3. and 7. together", []),
    ],
)
def test_a_listed_goal_is_split_into_steps(goal, steps):
    assert listed_steps(goal) == steps


def test_without_a_model_a_listed_goal_is_a_draft_to_fill_in(namespace, approver):
    plan = draft_plan(namespace, "First read {{ this }}, then sign it", by=approver)
    assert (plan.status, plan.current.errors, plan.current.graph.needs["step_2"]) == ("draft", [], ["step_1"])


def test_bad_requests_are_refused_and_leave_nothing(namespace, approver, member):
    for goal, options, message in [
        (" \n", {}, "goal is empty"),
        ("x" * 20_001, {}, "limit of 20,000"),
        ("Add", {"tools": ["calculat"]}, "Did you mean calculate"),
    ]:
        with pytest.raises(Invalid, match=message):
            draft_plan(namespace, goal, by=approver, **options)
    with pytest.raises(Forbidden):
        draft_plan(namespace, "Add", by=member("vi", "viewer"))
    assert not Plan.objects.exists()


def test_a_model_that_is_down_is_named_and_the_goal_is_kept(drafted, model):
    model.__exit__()
    plan = drafted("Add one and two")
    assert (plan.status, plan.goal, Charge.objects.count()) == ("failed", "Add one and two", 0)
    assert f"127.0.0.1:{model.server_port} can't be reached" in plan.error


def test_planning_is_held_to_the_budget(drafted, model, namespace, member):
    set_budget(namespace=namespace, max_tokens=100, by=member("root", "admin"))
    plan = drafted("Add", GOOD)
    assert (plan.status, model.requests) == ("failed", [])
    assert "namespace's budget of 100 tokens" in plan.error
    assert Event.objects.filter(type="budget.exceeded").exists()


def test_a_goal_can_be_confined_to_chosen_tools(drafted, model):
    other = {"steps": [{"id": "a", "tool": "value", "args": {"value": 1}}]}
    assert drafted("Add", other, GOOD, tools=["calculate"]).current.spec["steps"][0]["tool"] == "calculate"
    assert "- value(" not in model.requests[0].text


def test_a_stored_secret_pasted_into_a_goal_does_not_reach_the_model(drafted, model, namespace):
    Secret.objects.create(namespace=namespace, name="shop", value="hunter2-hunter2")
    drafted("Log in with hunter2-hunter2", GOOD, context="hunter2-hunter2")
    assert "hunter2" not in model.requests[0].text


def test_a_revision_is_a_new_draft_that_keeps_the_limits(namespace, approver, model):
    plan = approve_plan(create_plan(namespace, {"goal": "Add", **GOOD, "max_cost": 2}, by=approver), 1, by=approver)
    model.say(Reply("Down", status=401), {"steps": [SUM, SUM | {"id": "again"}]})
    plan = finish_drafting(revise_plan(plan, 1, "Do it twice", by=approver))
    assert (plan.status, plan.current.number, "Check the API key" in plan.error) == ("approved", 1, True)
    plan = finish_drafting(redraft_plan(plan, by=approver))
    version = plan.current
    assert (plan.status, version.number, version.origin, version.note) == ("draft", 2, "revised", "Do it twice")
    assert version.spec["max_cost"] == 2
    assert [step.get("on_failure") for step in version.spec["steps"]] == [None, "replan"]
    with pytest.raises(Conflict, match="now at version 2"):
        revise_plan(plan, 1, "Again", by=approver)


def test_the_admins_model_replaces_the_environments(drafted, model):
    LanguageModel.objects.create(name="planner-1", base_url=model.url, api_key="sk-stored", plans=True)
    drafted("Add", GOOD)
    assert (model.requests[0]["model"], model.requests[0].headers["Authorization"]) == ("planner-1", "Bearer sk-stored")


@pytest.mark.django_db(transaction=True)
def test_steps_appear_while_the_model_writes(namespace, approver, model, monkeypatch):
    monkeypatch.setattr("plans.planning.writing.PROGRESS_INTERVAL", 0)
    plan = draft_plan(namespace, "Add", by=approver)
    job, seen, rest = drafter.claim(plan.pk), [], threading.Event()
    model.say(Reply({"steps": [SUM | {"id": name} for name in "abcd"]}, hold=rest))

    def report(steps=None, **_):
        if steps:
            seen.append(steps)
            rest.set()  # The second half is sent only once the first has been reported.

    drafter.write_draft(job, report)
    assert [step["id"] for step in seen[0]] == ["a", "b"]
    assert seen[0][0] == {"id": "a", "description": "Add up", "tool": "calculate"}


def expire():
    Drafting.objects.update(due_at=timezone.now() - timedelta(seconds=5))


def test_a_dead_workers_draft_is_swept_up_and_its_late_result_ignored(
    namespace, approver, model, monkeypatch, django_capture_on_commit_callbacks
):
    monkeypatch.setattr("plans.tasks.draft.delay", drafter.run_drafting)
    plan = draft_plan(namespace, "Add", by=approver)
    frozen = drafter.claim(plan.pk)
    assert drafter.claim(plan.pk) is None  # A second delivery of the message.
    expire()
    model.otherwise = GOOD
    with django_capture_on_commit_callbacks(execute=True):
        sweep_planning()
    drafter.work(frozen)
    assert (plan.versions.count(), len(model.requests), drafter.overdue()) == (1, 1, [])


def test_a_stopped_revision_leaves_the_plan_as_it_was_and_can_be_tried_again(approved, approver, model):
    model.otherwise = GOOD
    plan = revise_plan(approved(SUM), 1, "Add more", by=approver)
    under_way = drafter.claim(plan.pk)
    cancel_plan(plan, by=approver)
    drafter.work(under_way)
    plan.refresh_from_db()
    assert (plan.status, plan.error, plan.versions.count()) == ("approved", "approver stopped the drafting.", 1)
    with pytest.raises(Conflict, match="not drafting"):
        stop_drafting(plan, by=approver)
    assert finish_drafting(redraft_plan(plan, by=approver)).current.note == "Add more"


def test_a_goal_that_keeps_killing_workers_is_given_up(namespace, approver, model):
    plan = draft_plan(namespace, "Add", by=approver)
    for _ in range(3):
        drafter.claim(plan.pk)
        expire()
    assert "interrupted 3 times" in finish_drafting(plan).error
