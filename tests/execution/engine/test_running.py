import random
from datetime import timedelta

import pytest
from django.utils import timezone

from execution.runs import cancel_run, pause_run, resume_run, start_run
from plans.errors import Conflict, Invalid
from plans.review import approve_plan, create_plan, edit_plan
from tests import tools
from tests.execution.engine.steps import answer, asked, call, events, row, statuses, step
from tests.live import eventually


def test_only_the_approved_version_runs(namespace, approver):
    spec = {"goal": "g", "steps": [step("a")]}
    plan = create_plan(namespace, spec, by=approver)
    with pytest.raises(Conflict, match="Only an approved plan"):
        start_run(plan, by=approver)
    plan = approve_plan(plan, 1, by=approver)
    edit_plan(plan, 1, spec | {"goal": "other"}, by=approver)
    with pytest.raises(Conflict, match="Only an approved plan"):
        start_run(plan, by=approver)
    with pytest.raises(Conflict, match="now at version 2"):
        approve_plan(plan, 1, by=approver)
    with pytest.raises(Conflict, match="not been approved"):
        start_run(plan, by=approver, version=plan.versions.get(number=2))


def test_inputs_are_typed_and_a_key_starts_one_run(approved, approver):
    plan = approved(step("a"), inputs={"n": {"type": "integer"}, "m": {"default": 2}})
    for inputs, fault in [({}, "n is required"), ({"n": "1"}, "not of type"), ({"n": 1, "x": 1}, "no input x")]:
        with pytest.raises(Invalid, match=fault):
            start_run(plan, by=approver, inputs=inputs)
    first, again = (start_run(plan, by=approver, inputs={"n": 1}, idempotency_key="k") for _ in range(2))
    assert (first.pk, first.inputs) == (again.pk, {"n": 1, "m": 2})
    with pytest.raises(Conflict, match="other inputs"):
        start_run(plan, by=approver, inputs={"n": 2}, idempotency_key="k")


def test_r1_a_tool_that_raises_fails_its_step_and_the_run(approved, finish):
    run = finish(approved(step("a", fail=1), step("b", needs=["a"]), step("c", needs=["b"]), step("apart")))
    assert statuses(run) == {"a": "failed", "b": "skipped", "c": "skipped", "apart": "completed"}
    assert (run.status, run.error, run.output) == ("failed", "a: RuntimeError: a broke", None)
    assert row(run, "b").error == "It needs a, which failed."
    assert (events(run)[0], events(run)[-1]) == ("plan.started", "plan.failed")


def test_r2_failed_smoke_tests_open_no_gate_and_roll_back(approved, finish):
    deploy = step("deploy", "post", needs=["smoke"], approval=True)
    undo = step("undo", needs=["smoke", "deploy"], trigger="failure")
    run = finish(approved(step("smoke", fail=1), deploy, undo))
    assert (run.status, tools.called(), run.approvals.count()) == ("failed", ["smoke", "undo"], 0)


def test_r3_a_join_runs_once_after_its_slowest_branch(approved, approver, settle):
    slow = tools.hold("slow")
    branches = step("fast"), step("slow"), step("never", when="1 > 2")
    run = start_run(
        approved(*branches, step("join", needs=["fast", "slow", "never"]), step("on", needs=["fast"])), by=approver
    )
    eventually(lambda: statuses(run)["on"] == "completed" and statuses(run)["never"] == "skipped")
    assert "join" not in tools.called()
    slow.set()
    assert (settle(run).status, tools.called().count("join")) == ("completed", 1)


def test_r4_references_resolve_everywhere_and_outputs_stay_text(approved, finish):
    source = call("a", "value", {"value": {"n": 2, "list": ["x", "{{ inputs.text }}"]}})
    used = {"line": "{{ a.n }} and {{a.list[0]}} cost $5.00", "deep": [{"n": "{{ a.n }}"}], "echo": "<{{ a.list[1] }}>"}
    run = finish(approved(source, step("b", value=used), inputs={"text": {}}), text="{{ a.n }}")
    assert run.output == {"line": "2 and x cost $5.00", "deep": [{"n": 2}], "echo": "<{{ a.n }}>"}


def test_a_missing_key_fails_the_step_and_names_the_path(approved, finish):
    run = finish(approved(step("a", value={"open": 1}), step("b", value="{{ a.closed.n }}")))
    assert run.error == "b: a.closed.n is missing: a has the keys open."


def test_r5_order_in_the_file_and_a_skip_change_nothing(approved, finish):
    steps = [step("a", value=1), step("b", value=2, when="{{ a }} > 5"), step("c", value=3), step("e", value="{{ b }}")]
    steps.append(step("d", value=["{{ a }}", "{{ b ?? c }}", "{{ e ?? 'none' }}"]))
    for seed in range(3):
        random.Random(seed).shuffle(steps)
        run = finish(approved(*steps, output="{{ d }}"))
        assert (run.status, run.output, statuses(run)["e"]) == ("completed", [1, 3, "none"], "skipped")


def test_r6_pause_keeps_the_step_in_flight_and_starts_no_other(approved, approver, settle):
    held = tools.hold("a")
    run = start_run(approved(step("a"), step("b", value="{{ a }}!")), by=approver)
    tools.began["a"].wait(30)
    pause_run(run, by=approver)
    held.set()
    assert (settle(run).status, statuses(run), tools.called()) == ("paused", {"a": "completed", "b": "pending"}, ["a"])
    assert settle(resume_run(run, by=approver)).output == "a!"


def test_r6_cancel_keeps_the_result_and_closes_approvals(approved, approver, settle):
    held = tools.hold("a")
    run = start_run(approved(step("a"), step("b", needs=["a"]), step("gated", approval=True)), by=approver)
    tools.began["a"].wait(30)
    cancel_run(run, by=approver)
    held.set()
    assert (settle(run).status, row(run, "a").output, tools.called()) == ("cancelled", "a", ["a"])
    assert statuses(run) == {"a": "completed", "b": "cancelled", "gated": "cancelled"}
    assert [type for type in events(run) if type.startswith("plan.")] == ["plan.started", "plan.cancelled"]
    assert not asked(run)


def test_a_run_that_no_worker_holds_pauses_and_cancels_at_once(approved, approver):
    run = start_run(approved(step("a")), by=approver)
    assert pause_run(run, by=approver).status == "paused"
    assert (cancel_run(run, by=approver).status, statuses(run)) == ("cancelled", {"a": "cancelled"})
    with pytest.raises(Conflict, match="has ended"):
        cancel_run(run, by=approver)


@pytest.mark.parametrize(("kind", "output"), [("nul", "a\x00b"), ("set", [1])])
def test_r7_odd_outputs_are_stored(approved, finish, kind, output):
    run = finish(approved(call("a", "odd", {"kind": kind}), step("b", value="{{ a }}")))
    assert run.output == row(run, "a").output == output


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("nan", "stored as JSON"),
        ("surrogate", "stored as JSON"),
        ("huge", "limit of 10 MB"),
        ("101", "at most 100 deep"),
        ("20000", "at most 100 deep"),
    ],
)
def test_r7_r8_an_unstorable_output_is_one_clear_failure(approved, finish, kind, fault):
    run = finish(approved(call("a", "odd", {"kind": kind}, retries=3)))
    assert (run.status, tools.called()) == ("failed", [kind])
    assert "output of a" in run.error
    assert fault in run.error


def test_an_error_with_a_nul_is_stored(approved, finish):
    assert finish(approved(step("a", name="x\x00y", fail=1))).error == "a: RuntimeError: x\ufffdy broke"


def test_a_large_output_lives_in_a_file_and_outlasts_a_gate(approved, approver, finish, settle):
    big = "é" * 300_000
    run = finish(
        approved(step("a", value="{{ inputs.big }}"), step("b", value="{{ a }}", approval=True), inputs={"big": {}}),
        big=big,
    )
    assert len(row(run, "a").stored_output) < 200
    assert settle(answer(run, "b", approver)).output == big


def test_r9_loops_loop_again_and_take_null_and_nothing(approved, finish):
    plan = approved(
        step("each", value=["{{ index }}", "{{ item }}"], for_each="{{ inputs.items }}"), inputs={"items": {}}
    )
    for _ in range(2):
        assert finish(plan, items=["a", None, "c"]).output == [[0, "a"], [1, None], [2, "c"]]
    assert len(tools.calls) == 6
    assert finish(plan, items=[]).output == []
    assert "needs a list" in finish(plan, items="abc").error
    assert "at most 10,000 items" in finish(plan, items=[0] * 10_001).error


def test_a_condition_on_the_item_filters_the_loop(approved, finish):
    assert finish(approved(step("big", value="{{ item }}", for_each=[5, 1, 7], when="{{ item }} > 2"))).output == [5, 7]


def test_r10_a_failure_or_a_gate_inside_a_group_reaches_the_run(approved, approver, finish, settle):
    run = finish(approved({"id": "g", "steps": [step("a"), step("b", fail=1)]}, step("after", needs=["g"])))
    assert (run.status, run.error, statuses(run)["after"]) == ("failed", "g.b: RuntimeError: b broke", "skipped")
    inner = [step("c", value="{{ outer }}-{{ item }}", approval=True)]
    run = finish(approved(step("outer"), {"id": "g", "for_each": [1], "steps": inner, "output": {"got": "{{ c }}"}}))
    assert run.status == "waiting"
    assert settle(answer(run, "g[0].c", approver)).output == [{"got": "outer-1"}]


def test_until_carries_state_and_stops_at_its_bound(approved, approver, finish, settle):
    double = call("n", "calculate", {"expression": "{{ previous ?? 1 }} * 2"})
    pause = step("look", when="{{ index }} == 1", approval=True)
    loop = {"id": "grow", "steps": [double, pause], "output": "{{ n }}", "until": "{{ n }} > 10", "max_iterations": 4}
    assert settle(answer(finish(approved(loop)), "grow[1].look", approver)).output == 16
    run = finish(approved(loop | {"steps": [double], "max_iterations": 3}))
    assert (run.status, "max_iterations, 3" in run.error) == ("failed", True)


def test_retries_back_off_and_continue_tolerates(approved, finish):
    steps = step("a", fail=1, retries=1), step("b", fail=9, on_failure="continue"), step("c", needs=["b"])
    run = finish(approved(*steps, step("d", value="{{ b ?? a }}")))
    assert (run.status, run.output, row(run, "a").attempts, statuses(run)["c"]) == ("completed", "a", 2, "completed")
    assert events(run).count("step.retrying") == 1
    assert row(run, "a").seconds >= 0.5


def test_max_parallel_holds_calls_back(approved, approver, settle):
    held = tools.hold("each")
    run = start_run(approved(step("each", for_each=list(range(5))), max_parallel=2), by=approver)
    eventually(lambda: len(tools.calls) == 2)
    assert run.step_runs.filter(status="running", key__contains="[").count() == 2
    held.set()
    assert len(settle(run).output) == 5


def test_finish_ends_the_run_early(approved, finish):
    group = {"id": "g", "steps": [call("stop", "finish", {"output": "early"}), step("b", needs=["stop"])]}
    run = finish(approved(group, step("c", needs=["g"]), step("gated", approval=True), output="{{ c }}"))
    assert (run.status, run.output, tools.called(), asked(run)) == ("completed", "early", [], {})
    assert (statuses(run)["g"], statuses(run)["c"]) == ("completed", "skipped")


def test_c3_a_long_wait_holds_nothing_and_ends_on_time(approved, engine, finish, settle, time_machine):
    run = finish(approved(call("nap", "wait", {"seconds": 2 * 86400}), step("b", needs=["nap"])))
    assert (run.status, run.worker) == ("waiting", "")
    assert run.due_at > timezone.now() + timedelta(days=1)
    eventually(lambda: not engine.drivers)
    time_machine.move_to(run.due_at + timedelta(seconds=1))
    eventually(lambda: statuses(run)["b"] == "completed")


def test_a_hung_tool_times_out_and_starves_no_other_run(approved, approver, finish, settle, settings):
    settings.PLANNER_THREADS = 3
    tools.hold("hang")
    hung = start_run(approved(step("hang", for_each=list(range(6)), timeout=0.2)), by=approver)
    tools.began["hang"].wait(30)
    assert finish(approved(step("other"))).status == "completed"
    assert settle(hung).error == "hang[0]: It timed out after 0.2 s. (5 more failed.)"


def test_a_write_that_times_out_is_unknown_and_is_not_retried(approved, approver, finish, settle):
    tools.hold("w")
    run = finish(approved(step("w", "post", timeout=0.1, retries=2), step("b", value="{{ w }}")))
    assert (run.status, statuses(run)["w"], asked(run)["w"].kind, tools.called()) == (
        "waiting",
        "unknown",
        "unknown",
        ["w"],
    )
    assert settle(answer(run, "w", approver, "done", value="order 7")).output == "order 7"


def test_a_run_with_a_tool_that_is_gone_does_nothing(approved, namespace, finish):
    plan = approved(step("a", "post"), step("b", needs=["a"]))
    namespace.disabled_tools = ["probe"]
    namespace.save()
    assert ("no tool probe" in finish(plan).error, tools.calls) == (True, [])


def test_a_step_in_a_group_heeds_what_it_needs_outside(approved, finish):
    inner = [step("prepare", value="{{ data }}"), step("send", "post", needs=["ok"])]
    finish(approved(step("ok", when="False"), step("data"), {"id": "g", "steps": inner}))
    assert tools.called() == ["data", "prepare"]


def test_a_group_without_a_value_feeds_no_null_to_a_write(approved, finish):
    group = {"id": "g", "steps": [step("draft", when="False"), step("log")], "output": "{{ draft }}"}
    run = finish(approved(group, step("mail", "post", value="Dear {{ g }}"), step("next", needs=["g"])))
    assert (run.status, tools.called()) == ("completed", ["log", "next"])


def test_nested_loops_are_bounded_in_all(approved, finish):
    inner = [step(f"s{n}") for n in range(25)]
    run = finish(approved({"id": "g", "for_each": list(range(10_000)), "steps": inner}))
    assert (run.status, "at most 250,000 steps" in run.error, tools.calls) == ("failed", True, [])
