from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection

from execution.approvals import decide, decide_many, expire_approvals
from execution.runs import pause_run, resume_run, run_step, start_run
from plans.access import Actor
from plans.errors import Conflict, Forbidden, Invalid
from plans.review import approve_plan, create_plan
from tests import tools
from tests.execution.engine.steps import answer, asked, call, events, row, statuses, step


def test_a2_parallel_gates_each_run_with_their_own_arguments(approved, approver, finish, settle):
    run = finish(approved(*(step(name, "post", value=name.upper(), approval=True, retries=2) for name in "abc")))
    assert asked(run)["b"].args == {"name": "b", "value": "B"}
    for name, decision in [("c", "approve"), ("b", "deny"), ("a", "approve")]:
        settle(answer(run, name, approver, decision, comment="because"))
    assert (settle(run).status, tools.calls) == ("failed", [("c", "C"), ("a", "A")])
    denied = run.approvals.get(step_id="b")
    assert (denied.decided_by, denied.comment, bool(denied.decided_at)) == (approver.user, "because", True)
    assert "approval.denied" in events(run)


def test_a3_two_gates_approved_at_once_run_the_join_once(approved, approver, settle):
    plan = approved(step("a", approval=True), step("b", approval=True), step("join", needs=["a", "b"]))
    runs, together = [start_run(plan, by=approver) for _ in range(50)], Barrier(2)

    def approve(key):
        for approval in [asked(run)[key] for run in runs]:
            together.wait(30)
            decide(approval, "approve", by=approver)
        connection.close()

    assert {settle(run).status for run in runs} == {"waiting"}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(approve, "ab"))
    assert {settle(run).status for run in runs} == {"completed"}
    assert tools.called().count("join") == 50


def test_a4_an_approval_covers_only_the_arguments_that_it_showed(approved, approver, finish, settle):
    run = finish(approved(step("a", value="first"), step("b", "post", value="{{ a }}", approval=True)))
    shown = asked(run)["b"]
    run.step_runs.filter(key="a").update(stored_output='"second"')
    settle(answer(run, "b", approver))
    assert (tools.called(), asked(run)["b"].args["value"]) == (["a"], "second")
    with pytest.raises(Conflict, match="already decided"):
        decide(shown, "approve", by=approver)


def test_a5_an_answer_and_the_expiry_make_one_decision(approved, approver, namespace, finish, settle, time_machine):
    namespace.approval_expiry = timedelta(hours=1)
    namespace.save()
    plan = approved(step("a", approval=True))
    early, late = finish(plan), finish(plan)
    stale = asked(late)["a"]
    settle(answer(early, "a", approver))
    time_machine.move_to(stale.expires_at)
    with pytest.raises(Conflict, match="expired"):
        decide(stale, "approve", by=approver)
    expire_approvals()
    with pytest.raises(Conflict, match="already decided: expired"):
        decide(stale, "approve", by=approver)
    assert (settle(early).status, settle(late).status, tools.called()) == ("completed", "failed", ["a"])
    assert events(late).count("approval.denied") == 1


def test_a6_no_never_approves(approved, approver, finish):
    run = finish(approved(step("a", approval=True), call("q", "ask", {"question": "Go?", "kind": "yes_no"})))
    for key, decision, value in [("a", "no", None), ("a", "approve", "no"), ("q", "approve", "no")]:
        with pytest.raises(Invalid):
            answer(run, key, approver, decision, value=value)
    assert (len(asked(run)), tools.calls) == (2, [])


def test_a7_a_gated_loop_asks_about_each_item(approved, approver, finish, settle):
    run = finish(approved(step("send", "post", value="{{ item }}", for_each=["x", "y", "z"], approval=True)))
    assert sorted(each.args["value"] for each in asked(run).values()) == ["x", "y", "z"]
    decide_many(asked(run).values(), "approve", by=approver)
    assert settle(run).output == ["x", "y", "z"]


def test_a7_a_step_run_alone_is_still_gated(approved, approver, settle):
    plan = approved(step("a"), step("b", value="{{ a }}!", approval=True), step("c", needs=["b"]))
    with pytest.raises(Conflict, match="needs a"):
        run_step(plan, "b", by=approver)
    assert settle(run_step(plan, "a", by=approver)).output == "a"
    run = settle(run_step(plan, "b", by=approver))
    assert (run.status, tools.called()) == ("waiting", ["a"])
    assert (settle(answer(run, "b", approver)).output, tools.called()) == ("a!", ["a", "b"])


def test_a8_destructive_and_dangerous_calls_wait_unless_waived(approved, finish):
    steps = step("gone", "demolish"), step("sql", "post", value="DROP TABLE x"), step("fine", "post", value="dropdown")
    assert asked(finish(approved(*steps, step("read", value="DROP TABLE x")))).keys() == {"gone", "sql"}
    assert finish(approved(*steps, waive=["gone", "sql"])).status == "completed"
    with pytest.raises(Invalid, match="asks for this gate"):
        approved(step("a", approval=True), waive=["a"])


def test_the_untrusted_mark_follows_the_data(approved, finish):
    run = finish(
        approved(
            step("page", "outside", value=["x"]),
            {"id": "g", "for_each": "{{ page }}", "steps": [step("inner", value="{{ item }}")]},
            call("save", "write_file", {"path": "f.txt", "content": "{{ g[0] }}"}),
            call("load", "read_file", {"path": "f.txt"}, needs=["save"]),
            step("fed", "post", value="{{ load }}"),
            step("after", "post", needs=["load"]),
        )
    )
    assert (asked(run).keys(), statuses(run)["after"]) == ({"fed"}, "completed")
    assert "untrusted" in asked(run)["fed"].reason


def test_questions_and_manual_steps_yield_what_the_person_says(approved, approver, finish, settle):
    choice = call("size", "ask", {"question": "Which?", "kind": "choice", "choices": ["S", "L"]})
    run = finish(
        approved(
            choice, call("pack", "manual", {"instructions": "Pack {{ size }}"}), output=["{{ size }}", "{{ pack }}"]
        )
    )
    with pytest.raises(Invalid, match="not one of"):
        answer(run, "size", approver, value="M")
    settle(answer(run, "size", approver, value="L"))
    assert asked(run)["pack"].reason == "Pack L"
    assert settle(answer(run, "pack", approver, value="box 4")).output == ["L", "box 4"]


def test_a_gate_before_a_group_holds_all_of_it(approved, approver, finish, settle):
    run = finish(approved({"id": "g", "approval": True, "steps": [step("a"), step("b")]}))
    assert (asked(run).keys(), tools.calls) == ({"g"}, [])
    assert settle(answer(run, "g", approver)).output == "b"


def test_a_decision_does_not_resume_a_paused_run(approved, approver, finish, settle):
    run = pause_run(finish(approved(step("a", approval=True))), by=approver)
    assert (settle(answer(run, "a", approver)).status, tools.calls) == ("paused", [])
    assert settle(resume_run(run, by=approver)).status == "completed"


def test_who_may_decide(namespace, approver, member, finish):
    namespace.separate_approver = True
    namespace.save()
    other, plan = (
        member("other", "approver"),
        create_plan(namespace, {"goal": "g", "steps": [step("a", approval=True)]}, by=approver),
    )
    with pytest.raises(Forbidden, match="other than the author"):
        approve_plan(plan, 1, by=approver)
    run = finish(approve_plan(plan, 1, by=other))
    for actor in (approver, member("writer", "author"), Actor(other.user, can_approve=False)):
        with pytest.raises(Forbidden):
            answer(run, "a", actor)
    assert row(answer(run, "a", other), "a").approved_digest
