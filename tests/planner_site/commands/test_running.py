import pytest

from execution.models import Approval, Run
from plans.models import Plan
from tests import tools
from tests.conftest import SHARED
from tests.planner_site.callers import BROKEN, ECHO, GATED

HOSTILE = "\x1b]0;owned\x07\x1b[2J\r\x9b\u202e"


def test_run_shows_the_plan_and_its_progress_and_prints_only_the_answer(planner, plan_file):
    inputs = {"zip": {"type": "string"}, "n": {"type": "integer", "default": 1}}
    step = ECHO | {"args": {"name": "echo", "value": ["{{ inputs.zip }}", "{{ inputs.n }}"]}}
    file = plan_file(step, inputs=inputs, output="{{ echo }}")
    assert "inputs.zip" in planner("run", file, "--yes", code=1).err
    done = planner("run", file, "--yes", "-i", "zip=01234", "-i", "n=2")
    assert done.json == ["01234", 2]
    assert ("echo: probe [read]" in done.err, '✓ echo: ["01234", 2]' in done.err) == (True, True)
    asked = planner("run", file, "--json", typed="7\ny\n").json
    assert (asked["status"], asked["steps"][0]["output"]) == ("completed", ["7", 1])


def test_a6_nothing_runs_without_a_yes(planner, plan_file):
    file = plan_file()
    assert planner("run", file, "--json", code=3).json["status"] == "draft"
    for answer in "no\n", "\n", "yes please\n":
        assert "Nothing ran" in planner("run", file, typed=answer, code=1).err
    assert not Run.objects.exists()
    assert planner("run", file, piped="y\n").out == "echo\n"


def test_a_failed_run_exits_with_1_and_says_why(planner, plan_file):
    done = planner("run", plan_file(BROKEN), "--yes", code=1)
    assert (done.out, "broken broke" in done.err) == ("", True)
    assert planner("watch", Plan.objects.get().pk.hex[:8], "--json", code=1).json["status"] == "failed"


def test_a_gate_holds_despite_yes_and_approve_takes_the_run_on(planner, plan_file):
    held = planner("run", plan_file(ECHO, GATED), "--yes", piped="y\n", code=3)
    [gate] = planner("approvals", "--json").json
    assert (f"planner approve {gate['id'][:8]}" in held.err, tools.called()) == (True, ["echo"])
    assert '"value": "echo"' in planner("approvals").out
    assert planner("approve", gate["id"][:8]).out == "Decided: approve.\necho\n"
    assert "already decided" in planner("deny", gate["id"][:8], code=1).err
    assert tools.called() == ["echo", "send"]


def test_deny_and_cancel_stop_a_run_and_approve_fails_with_it(planner, approved):
    plan = approved(ECHO, GATED | {"args": {"name": "send", "fail": 1}}).pk.hex[:8]
    denied, cancelled, broken = (planner("execute", plan, "--json", code=3).json for _ in range(3))
    assert planner("deny", denied["approvals"][0]["id"], "--comment", "No", "--json").json["comment"] == "No"
    assert planner("status", denied["id"][:8], "--json").json["status"] == "failed"
    assert "send broke" in planner("approve", broken["approvals"][0]["id"], code=1).err
    assert planner("cancel", plan).out == f"Run {cancelled['id'][:8]} is cancelled.\n"
    assert "has ended" in planner("cancel", cancelled["id"], code=1).err


def test_a_person_at_the_terminal_answers_questions_and_gates(planner, plan_file):
    ask = {"id": "echo", "tool": "ask", "args": {"question": "Which?", "kind": "choice", "choices": ["1", 2]}}
    done = planner("run", plan_file(ask, GATED), "--yes", "--json", typed="3\n2\ny\n")
    assert (done.json["output"], "doesn't fit" in done.err) == (2, True)
    planner("run", plan_file(ask), "--yes", typed="\n", code=3)
    assert planner("approve", Approval.objects.open().get().pk, "--value", "1").out.endswith("\n1\n")


def test_a_timer_is_sat_out_without_a_server(planner, plan_file):
    nap = {"id": "nap", "tool": "wait", "args": {"seconds": 0.2}}
    assert planner("run", plan_file(nap, ECHO | {"needs": ["nap"]}), "--yes").out == "echo\n"


def test_a7_one_step_alone_and_a_rehearsal_keep_to_the_rules(planner, approved):
    plan = approved(ECHO, GATED).pk
    assert "has not run yet" in planner("execute-step", plan, "send", code=1).err
    result = planner("execute-step", plan, "echo", "--json").json
    assert (result["success"], result["output"], result["tokens_used"]) == (True, "echo", 0)
    assert planner("execute-step", plan, "send", "--json", code=3).json["approvals"][0]["kind"] == "gate"
    assert planner("execute", plan, "--rehearse", "--json").json["rehearsal"] is True
    assert "send" not in tools.called()


def test_a_goal_is_asked_about_run_and_replanned(planner, model):
    steps = [BROKEN | {"on_failure": "fail"}]
    model.say({"steps": [], "question": "Which?"}, {"steps": steps, "output": "{{ broken }}"})
    planner("run", "Echo it", "--context", "Be brief", typed="That\ny\n", code=1)
    assert ("Be brief" in model.requests[0].text, "That" in model.requests[1].text) == (True, True)
    model.say({"steps": [ECHO], "output": "{{ echo }}"})
    assert planner("replan", Plan.objects.get().pk.hex[:8], "broken").out == "echo\n"
    [row] = planner("history", "--json").json
    assert (row["run_status"], row["total_cost"] > 0) == ("completed", True)


def test_ltp_takes_a_goal_or_a_file_and_a_dry_run_runs_nothing(planner, model, tmp_path):
    model.say(program := 'S1: @CALCULATE ("1 + 2") > $sum\nS2: @RESPOND ($sum)')
    assert program in planner("ltp", "Add", "--dry-run").err
    assert not Run.objects.exists()
    (tmp_path / "add.ltp").write_text(program)
    assert planner("ltp", tmp_path / "add.ltp", "--yes").out == "3\n"


def test_text_from_plans_and_tools_is_inert_in_every_command(planner, plan_file):
    steps = ECHO | {"args": {"name": "echo", "value": HOSTILE}, "description": HOSTILE}, GATED
    failing = {"id": "bad", "tool": "fail", "args": {"message": "{{ send }}"}}
    said = [planner("run", plan_file(*steps, failing, goal=f"Goal {HOSTILE}"), "--yes", code=3), planner("approvals")]
    plan = Plan.objects.get().pk
    said += [planner("approve", Approval.objects.get().pk, code=1), planner("execute-step", plan, "echo")]
    said += [planner("list"), planner("history"), planner("status", plan), planner("status", plan, "--json")]
    for done in said:
        assert "owned" in done.out + done.err
        assert not set("\x1b\x07\r\x9b\u202e") & set(done.out + done.err)


@pytest.mark.shared
def test_the_invoice_runs_with_no_model(planner):
    assert planner("run", SHARED / "plans" / "invoice_total.yaml", "--yes").out == "Net $242.5, with tax $291.0\n"
