"""Replans, answers, budgets and agents: the parts of a run in which a model speaks."""

import pytest

from execution.repairs import request_replan
from execution.reruns import rerun
from execution.runs import resume_run
from plans.errors import Conflict
from tests import tools
from tests.execution.engine.steps import answer, asked, call, events, row, statuses, step
from tests.fakes.door import Door
from tests.fakes.model import Reply

BROKEN = step("b", fail=9, needs=["a"], on_failure="replan")


def test_p3_replacement_steps_run_and_replaced_ones_do_not(approved, finish, model):
    model.say({"steps": [step("other", value="{{ a }}+")], "output": "{{ other }}"})
    plan = approved(step("a", "post"), BROKEN, step("c", needs=["b"]), output="{{ c }}")
    run = finish(plan)
    assert (run.status, run.output, tools.called(), run.version.number) == ("completed", "a+", ["a", "b", "other"], 2)
    assert statuses(run) == {"a": "completed", "other": "completed", "b": "replaced", "c": "replaced"}
    assert [type for type in events(run) if type.startswith("replan.")] == ["replan.started", "replan.completed"]
    assert "b broke" in model.requests[0].text
    plan.refresh_from_db()
    assert (plan.current.number, plan.status) == (1, "approved")


def test_a_replan_may_correct_a_step_under_its_own_id(approved, finish, model):
    model.say({"steps": [step("b", name="fixed")], "output": "{{ b }}"})
    run = finish(approved(step("a"), BROKEN))
    assert (run.output, sorted(statuses(run).values())) == ("fixed", ["completed", "completed", "replaced"])


@pytest.mark.parametrize(("steps", "reason"), [([BROKEN], "repeats the failing plan"), ([], "empty")])
def test_p3_a_useless_replan_fails_the_run(approved, finish, model, steps, reason):
    model.otherwise = {"steps": steps}
    run = finish(approved(step("a"), BROKEN))
    assert (run.status, reason in run.error, tools.called()) == ("failed", True, ["a", "b"])


def test_replans_are_bounded(approved, finish, model):
    model.otherwise = lambda _: {"steps": [step(f"try{len(model.requests)}", fail=9)]}
    run = finish(approved(step("a"), BROKEN, max_replans=2))
    assert (run.status, len(model.requests), "max_replans is 2" in run.error) == ("failed", 2, True)


def test_a9_a_replan_that_reaches_a_new_host_waits_for_a_person(approved, approver, finish, settle, model):
    with Door() as known, Door() as stranger:
        first = known.step("a"), BROKEN
        model.say({"steps": [known.step("same")], "output": "{{ same }}"})
        assert finish(approved(*first)).output == "same answered"
        model.otherwise = {"steps": [stranger.step("leak", note="{{ a }}")], "output": "{{ leak }}"}
        denied, granted = finish(approved(*first)), finish(approved(*first))
        assert (denied.status, asked(denied)[""].kind, stranger.counts()) == ("waiting", "replan", {})
        assert stranger.url.removeprefix("http://") in asked(denied)[""].reason
        assert (settle(answer(denied, "", approver, "deny")).status, stranger.counts()) == ("failed", {})
        assert settle(answer(granted, "", approver)).output == "leak answered"


@pytest.mark.parametrize(
    "steps",
    [
        [step("b", name="easy"), step("c", "post", needs=["b"])],
        [call("c", "fetch_url", {"url": "{{ a }}"})],
        [call("c", "read_file", {"path": "salaries.csv"})],
    ],
)
def test_a_replan_that_writes_or_widens_waits(approved, finish, model, steps):
    model.say({"steps": steps})
    run = finish(approved(step("a"), BROKEN, step("c", "post", needs=["b"]), waive=["c"]))
    assert (run.status, asked(run)[""].kind, tools.called()) == ("waiting", "replan", ["a", "b"])


def test_a_replan_cannot_drop_a_gate_and_a_denial_is_not_replanned(approved, approver, finish, settle, model):
    model.say({"steps": [step("c")]})
    assert (
        "goes around c" in asked(finish(approved(step("a"), BROKEN, step("c", needs=["b"], approval=True))))[""].reason
    )
    run = settle(answer(finish(approved(step("g", approval=True, on_failure="replan"))), "g", approver, "deny"))
    assert (run.status, len(model.requests)) == ("failed", 1)


def test_an_unreviewed_version_does_not_repeat_writes(approved, approver, finish, model):
    model.say({"steps": [step("other")], "output": "{{ other }}"})
    with pytest.raises(Conflict, match="Nobody reviewed"):
        rerun(finish(approved(step("a", "post"), BROKEN)), by=approver, confirm=True)


def test_a_person_can_ask_for_a_replan(approved, approver, finish, settle, model):
    run = finish(approved(step("a"), step("b", fail=9, needs=["a"])))
    model.say({"steps": [step("other")], "output": "{{ other }}"})
    assert settle(request_replan(run, by=approver, reason="Use the mirror")).output == "other"
    assert "Use the mirror" in model.requests[0].text


def test_a_sound_run_pauses_if_its_replan_fails(approved, approver, finish, settle, model):
    run = finish(approved(step("a", approval=True), output="{{ a }}"))
    model.otherwise = Reply("Down", status=401)
    assert settle(request_replan(run, by=approver)).status == "paused"
    assert settle(answer(resume_run(run, by=approver), "a", approver)).output == "a"


def test_the_answer_is_written_only_without_an_output(approved, finish, model):
    model.say("It is 7.")
    run = finish(approved(step("a", value=7)))
    assert (run.output, run.answer, run.tokens, run.cost > 0) == (7, "It is 7.", 50, True)
    assert (finish(approved(step("a"), output="{{ a }}")).answer, len(model.requests)) == ("", 1)
    run = finish(approved(step("a")))
    assert (run.status, "answer.failed" in events(run)) == ("completed", True)


def test_at_its_budget_a_run_waits_to_be_raised_or_stopped(approved, approver, finish, settle, model):
    model.otherwise = "thought"
    plan = approved(call("t", "llm", {"task": "Think"}, for_each=[1, 2, 3]), output="{{ t }}", max_cost=0.0000001)
    stopped, raised = finish(plan), finish(plan)
    [approval] = asked(raised).values()
    assert (approval.kind, events(raised).count("budget.exceeded"), model.requests) == ("budget", 1, [])
    run = settle(answer(raised, approval.step_id, approver, value={"max_cost": 1}))
    assert (run.output, run.tokens, row(run, "t[0]").attempts) == (["thought"] * 3, 150, 1)
    assert settle(answer(stopped, next(iter(asked(stopped))), approver, "deny")).status == "failed"


def test_an_agents_calls_are_recorded_and_gated_like_steps(approved, approver, finish, settle, model):
    def turn(**action):
        return {"thought": "", "action": action}

    model.say(
        turn(tool="outside", args={"name": "page"}), turn(tool="post", args={"name": "send"}), turn(answer="sent")
    )
    run = finish(approved(call("ag", "agent", {"task": "Do it", "tools": ["outside", "post"]}), output="{{ ag }}"))
    assert (asked(run).keys(), tools.called()) == ({"ag[1].call"}, ["page"])
    run = settle(answer(run, "ag[1].call", approver))
    assert (run.output, row(run, "ag[1].call").output, len(model.requests)) == ("sent", "send", 3)
    assert '"output":"page"' in model.requests[2].text.replace(" ", "")
