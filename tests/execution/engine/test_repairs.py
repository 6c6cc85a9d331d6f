from functools import partial

import pytest

from execution.repairs import retry_step, skip_step
from execution.reruns import repeated_writes, rerun
from execution.runs import run_step, start_run
from plans.errors import Conflict, Forbidden
from plans.review import edit_plan
from tests import tools
from tests.execution.engine.steps import answer, asked, call, events, row, statuses, step
from tests.fakes.door import Door


def test_a_retry_by_hand_keeps_finished_work_and_rearms_the_rollback(approved, approver, finish, settle):
    undo = step("undo", needs=["b"], trigger="failure")
    run = finish(approved(step("a", "post"), step("b", fail=2, needs=["a"]), step("c", value="{{ b }}!"), undo))
    assert settle(retry_step(run, "b", by=approver)).status == "failed"
    run = settle(retry_step(run, "b", by=approver))
    assert (run.status, run.error, run.output, row(run, "b").attempts) == ("completed", "", "b!", 3)
    assert tools.called() == ["a", "b", "undo", "b", "undo", "b", "c"]
    assert events(run)[-1] == "plan.completed"


def test_retrying_a_loop_repeats_only_its_failed_items(approved, approver, finish, settle):
    send = call("send", "post", {"name": "n{{ index }}", "fail": "{{ item }}"})
    run = finish(approved({"id": "g", "for_each": [0, 1, 0], "steps": [send, step("log", value="{{ send }}")]}))
    assert settle(retry_step(run, "g", by=approver)).output == ["n0", "n1", "n2"]
    assert sorted(name for name in tools.called() if name != "log") == ["n0", "n1", "n1", "n2"]


def test_retrying_a_denied_gate_asks_again(approved, approver, finish, settle):
    run = settle(answer(finish(approved(step("a", approval=True))), "a", approver, "deny"))
    assert (settle(retry_step(run, "a", by=approver)).status, asked(run).keys(), tools.calls) == ("waiting", {"a"}, [])


def test_only_an_approver_skips_a_failed_step(approved, approver, member, finish, settle):
    run = finish(approved(step("a", fail=1), step("b", needs=["a"]), step("c", value="{{ a }}")))
    with pytest.raises(Forbidden):
        skip_step(run, "a", by=member("writer", "author"))
    run = settle(skip_step(run, "a", by=approver))
    assert (run.status, statuses(run)) == ("completed", {"a": "skipped", "b": "completed", "c": "skipped"})


def test_a_rerun_reuses_results_and_files_and_first_lists_its_writes(approved, approver, finish, settle):
    save = call("save", "write_file", {"path": "f.txt", "content": "{{ a }}"})
    load = call("load", "read_file", {"path": "f.txt"}, needs=["save"])
    run = finish(approved(step("a", "post"), save, load, step("mail", "post", value="{{ load }}")))
    assert [each.key for each in repeated_writes(run, "load")] == ["mail"]
    with pytest.raises(Conflict, match="step mail: post would write again"):
        rerun(run, by=approver, step_id="load")
    again = settle(rerun(run, by=approver, step_id="load", confirm=True))
    assert (again.output, tools.called()) == ("a", ["a", "mail", "mail"])
    assert [each.key for each in repeated_writes(again)] == ["a", "mail"]


def test_a_rerun_takes_up_a_failed_run_unless_the_plan_has_changed(approved, approver, finish, settle):
    plan = approved(step("a", "post"), step("b", fail=1, needs=["a"]))
    run = finish(plan)
    assert (settle(rerun(run, by=approver)).status, tools.called()) == ("completed", ["a", "b", "b"])
    edit_plan(plan, 1, plan.current.spec, by=approver)
    with pytest.raises(Conflict, match="has changed"):
        rerun(run, by=approver)


def test_a_rehearsal_makes_the_reads_and_only_shows_the_writes(approved, approver, settle):
    steps = (
        step("a", value=7),
        step("w", "demolish", value="n={{ a }}"),
        step("x", "post", name="{{ a }}", value="{{ w.id }}"),
    )
    run = settle(start_run(approved(*steps, step("check", needs=["w"])), by=approver, rehearsal=True))
    assert (run.status, tools.called(), run.approvals.count()) == ("completed", ["a", "check"], 0)
    assert (row(run, "w").args["value"], row(run, "x").args) == ("n=7", {"name": 7, "value": "{{ w.id }}"})


def test_a_single_step_run_stays_single_when_retried_or_run_again(approved, approver, settle):
    run = settle(run_step(approved(step("a", fail=1), step("mail", "post", needs=["a"])), "a", by=approver))
    run = settle(retry_step(run, "a", by=approver))
    again = settle(rerun(run, by=approver))
    assert (run.status, again.status, tools.called()) == ("completed", "completed", ["a"] * 3)


def test_a_write_is_listed_however_long_its_arguments_or_bad_its_ending(approved, finish):
    with Door() as door:
        door.hold("slow")
        post = call("long", "http_request", {"url": f"{door.url}/p", "body": "x" * 25_000, "method": "POST"})
        unstorable = call("nan", "odd_write", {"kind": "nan"})
        run = finish(approved(post, unstorable, door.step("slow", "idempotent", timeout=1), step("no", "post", fail=1)))
    assert {each.key for each in repeated_writes(run)} == {"nan", "slow"}
    assert {each.key for each in repeated_writes(run, "long")} == {"long", "nan", "slow"}


def test_what_one_rerun_wrote_is_not_silently_repeated_by_another_or_by_a_retry(approved, approver, finish, settle):
    run, paying = finish(approved(step("a", fail=1), step("pay", "post", needs=["a"]))), tools.hold("pay")
    first = rerun(run, by=approver)
    with pytest.raises(Conflict, match="is doing the same work"):
        rerun(run, by=approver)
    paying.set()
    settle(first)
    for again in (partial(rerun, run), partial(retry_step, run, "a"), partial(skip_step, run, "a")):
        with pytest.raises(Conflict, match="step pay: post would write again"):
            again(by=approver)
    assert tools.called() == ["a", "a", "pay"]


def test_a_write_that_followed_a_failure_is_kept_by_a_skip_and_listed_by_a_retry(approved, approver, finish, settle):
    run = finish(approved(step("a", fail=2), step("invoice", "post", needs=["a"], trigger="always")))
    with pytest.raises(Conflict, match="step invoice: post would write again"):
        retry_step(run, "a", by=approver)
    settle(retry_step(run, "a", by=approver, confirm=True))
    assert settle(skip_step(run, "a", by=approver)).status == "completed"
    assert tools.called() == ["a", "invoice", "a", "invoice"]


def test_going_on_after_a_rollback_takes_a_confirmation_on_the_page(approved, approver, finish, settle, client):
    run = finish(approved(step("a", fail=1), step("undo", "post", needs=["a"], trigger="failure")))
    client.force_login(approver.user)
    page = client.post(f"/runs/{run.pk}/retry/", {"step": "a"}, follow=True)
    assert ("A rollback has run" in page.text, settle(run).status) == (True, "failed")
    client.post(page.redirect_chain[-1][0], {"confirm": "on"})
    assert settle(run).status == "completed"
