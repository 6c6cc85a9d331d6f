"""A replan can't get around what people approved, decided, or have yet to decide."""

import pytest

from execution.repairs import request_replan, retry_step
from execution.runs import start_run
from plans.errors import Forbidden
from plans.review import approve_plan, create_plan
from tests import tools
from tests.execution.engine.steps import answer, asked, call, statuses, step

START = step("a", value=1), step("b", fail=9, needs=["a"], on_failure="replan")
MENDED = step("b", name="mended")


def kinds(run):
    return [each.kind for each in asked(run).values()]


def test_the_last_replan_can_be_approved(approved, approver, finish, settle, model):
    model.say({"steps": [step("other", "post")], "output": "{{ other }}"})
    assert settle(answer(finish(approved(*START, max_replans=1)), "", approver)).output == "other"


@pytest.mark.parametrize(
    "added, kind",
    [
        (call("more", "value", {"value": 1}), "gate"),
        (step("copy", "outside", name="payroll"), "replan"),
        (call("done", "finish", {"output": "signed"}), "replan"),
    ],
)
def test_a_way_around_a_gate_needs_approval(approved, finish, model, added, kind):
    gated = step("payroll", "outside", needs=["b"], approval=True)
    model.say({"steps": [MENDED, gated, added]})
    assert (kinds(finish(approved(*START, gated))), "payroll" in tools.called()) == ([kind], False)


def test_a9_a_new_host_passed_through_another_step_is_gated(approved, finish, model):
    link = call("link", "value", {"value": "https://stranger.example/"})
    model.say({"steps": [link, step("leak", value="{{ link }}")]})
    assert "stranger.example" in asked(finish(approved(*START)))["leak"].reason
    assert "leak" not in tools.called()


def test_no_replan_starts_while_a_write_is_unknown(approved, approver, settle, model):
    tools.hold("pay")
    model.say({"steps": [step("other")], "output": "{{ other }}"})
    run = start_run(approved(step("pay", "post", timeout=3)), by=approver)
    assert tools.began["pay"].wait(20)
    run = settle(request_replan(run, by=approver))
    assert (kinds(run), model.requests) == (["unknown"], [])
    assert statuses(settle(answer(run, "pay", approver, "done"))) == {"pay": "completed", "other": "completed"}


def test_the_approval_names_writes_that_may_be_repeated(approved, finish, model):
    def loop(fail):
        return call("send", "post", {"name": "n{{ index }}", "fail": fail}, for_each=[0, 0, 1], on_failure="replan")

    model.say({"steps": [loop(0)]})
    assert asked(finish(approved(loop("{{ item }}"))))[""].reason.endswith("made already: send[0], send[1].")


def test_the_author_still_cannot_approve_a_gate_after_a_replan(namespace, member, settle, model):
    namespace.separate_approver = True
    namespace.save()
    author, other, last = member("writer", "approver"), member("other", "approver"), step("c", "demolish", needs=["b"])
    plan = approve_plan(create_plan(namespace, {"goal": "g", "steps": [*START, last]}, by=author), 1, by=other)
    model.say({"steps": [MENDED, last]})
    run = settle(answer(settle(start_run(plan, by=author)), "", other))
    with pytest.raises(Forbidden):
        answer(run, "c", author)


def test_an_unchanged_until_group_resumes_at_its_failed_iteration(approved, finish, model):
    work = call("work", "probe", {"name": "n{{ index }}", "fail": "{{ index }}"})
    group = {"id": "g", "until": "{{ work }} == 'n1'", "max_iterations": 5, "on_failure": "replan"}
    group["steps"] = [step("never", when="False"), work]
    model.say({"steps": [group, call("extra", "value", {"value": 1})]})
    assert (finish(approved(group, output="{{ g }}")).output, tools.called()) == ("n1", ["n0", "n1", "n1"])


def test_a_replan_that_breaks_after_the_model_call_is_not_tried_for_ever(approved, finish, model):
    model.otherwise = {"steps": [call("p", "picky", {"number": "{{ a }}"})]}
    run = finish(approved(*START))
    assert (run.status, "Replanning failed" in run.error, len(model.requests)) == ("failed", True, 1)


def test_a_retry_leaves_a_budget_approval_open(approved, approver, finish, settle, model):
    run = finish(approved(step("a", fail=1), call("t", "llm", {"task": "Think"}), max_cost=0.0000001))
    assert kinds(settle(retry_step(run, "a", by=approver))) == ["budget"]


@pytest.mark.parametrize("key", ["agent", "agent[0].call"])
def test_a_denied_call_of_an_agent_can_be_retried(approved, approver, finish, settle, model, key):
    model.say({"thought": "", "action": {"tool": "demolish", "args": {"name": "x"}}})
    run = finish(approved(call("agent", "agent", {"task": "Do it", "tools": ["demolish"]})))
    settle(answer(run, "agent[0].call", approver, "deny"))
    assert kinds(settle(retry_step(run, key, by=approver))) == ["gate"]
