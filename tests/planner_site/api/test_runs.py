import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests import tools
from tests.conftest import SHARED
from tests.fakes.model import Reply
from tests.planner_site.callers import BROKEN, ECHO, GATED, Caller, spec


def start(caller, plan, **body):
    return caller.post(f"plans/{plan.pk}/runs/?wait=60", **body)


def test_a_run_waits_at_its_gate_is_decided_once_and_replays_its_events(engine, caller, approved, approver):
    plan = approved(ECHO, GATED, inputs={"n": {"type": "integer", "default": 1}})
    assert caller.refused(400, "POST", f"plans/{plan.pk}/runs/", {"inputs": {"n": "x"}})[0]["field"] == "inputs.n"
    run, again = (caller.ok("POST", f"plans/{plan.pk}/runs/?wait=60", **{"Idempotency-Key": "k"}) for _ in range(2))
    assert (run["status"], again["id"]) == ("waiting", run["id"])
    at = f"runs/{run['id']}/"

    [gate] = caller.get(f"approvals/?run={run['id']}")["results"]
    assert (gate["kind"], gate["step_id"], gate["args"]) == ("gate", "send", {"name": "send", "value": "echo"})
    decide = f"approvals/{gate['id']}/decide/"
    Caller(approver, can_approve=False).refused(403, "POST", decide, {"decision": "approve"})
    caller.refused(400, "POST", decide, {"decision": "no"})
    assert caller.post(decide, decision="approve", comment="Fine")["decided_by"] == "approver"
    caller.refused(409, "POST", decide, {"decision": "deny"})

    run = caller.get(f"{at}?wait=60")
    assert (run["status"], run["output"], run["error"], run["cost"], run["approvals"]) == (
        "completed",
        "echo",
        None,
        0,
        [],
    )
    steps = [(step["id"], step["status"], step["error"], step["attempts"]) for step in run["steps"]]
    assert steps == [("echo", "completed", None, 1), ("send", "completed", None, 1)]
    assert caller.get(f"approvals/?run={run['id']}")["results"] == []

    first = caller.get(f"{at}events/?after=1&limit=2")
    events = first["results"] + caller.get(first["next"].replace("limit=2", "limit=99"))["results"]
    assert [event["seq"] for event in events] == list(range(2, run["last_seq"] + 1))
    assert events[-1]["type"] == "plan.completed"

    assert [step["id"] for step in caller.get(f"{at}repeated-writes/")["results"]] == ["send"]
    assert "send" in str(caller.refused(409, "POST", f"{at}rerun/"))
    second = caller.post(f"{at}rerun/?wait=60", step="send", confirm=True)
    assert (
        caller.post("approvals/decide/", ids=[second["approvals"][0]["id"]], decision="deny")["results"][0]["decision"]
        == "deny"
    )
    assert caller.get(f"runs/{second['id']}/?wait=60")["status"] == "failed"
    assert [each["id"] for each in caller.get(f"runs/?plan={plan.pk}&status=completed")["results"]] == [run["id"]]
    assert tools.called() == ["echo", "send"]


@pytest.mark.shared
def test_the_invoice_runs_with_no_model(engine, caller):
    plan = caller.post("plans/", source=(SHARED / "plans" / "invoice_total.yaml").read_text())
    caller.post(f"plans/{plan['id']}/approve/", version=1)
    run = caller.post(f"plans/{plan['id']}/runs/", inputs={"amounts": [10, 2.5]})
    run = caller.get(f"runs/{run['id']}/?wait=60&steps=false")
    assert (run["output"], run["steps"], run["abridged"]) == ("Net $12.5, with tax $15.0", [], True)


def test_pause_resume_cancel_retry_skip_rehearse_and_a_single_step(engine, caller, approved):
    plan = approved(ECHO, GATED)
    at = f"runs/{start(caller, plan)['id']}/"
    statuses = [caller.post(f"{at}{verb}/?wait=60")["status"] for verb in ("pause", "resume", "cancel")]
    assert statuses == ["paused", "waiting", "cancelled"]
    caller.refused(409, "POST", f"{at}cancel/")
    assert start(caller, plan, step="send")["status"] == "waiting"
    assert caller.post(f"plans/{plan.pk}/cancel/")["status"] == "cancelled"
    assert start(caller, plan, rehearsal=True)["steps"][1]["args"] == {"name": "send", "value": "echo"}
    assert "send" not in tools.called()

    flaky = approved(BROKEN | {"args": {"name": "broken", "fail": 2}}, ECHO)
    first, second = start(caller, flaky), start(caller, flaky)
    assert (first["status"], "broken broke" in first["steps"][0]["error"]) == ("failed", True)
    assert caller.post(f"runs/{first['id']}/retry/?wait=60", step="broken")["output"] == "echo"
    assert caller.post(f"runs/{second['id']}/skip/?wait=60", step="broken")["steps"][0]["status"] == "skipped"


def test_a_run_reads_an_upload_and_its_file_downloads_as_an_attachment(engine, caller, approved):
    uploaded = caller.client.post("/api/v1/files/", {"file": SimpleUploadedFile("page.html", b"<b>hi</b>")}).json()
    read = {"id": "read", "tool": "read_file", "args": {"path": "page.html"}}
    write = {"id": "write", "tool": "write_file", "args": {"path": "out/copy.html", "content": "{{ read }}"}}
    run = start(caller, approved(read, write))
    [written] = caller.get(f"runs/{run['id']}/files/")["results"]
    download = caller.send("GET", f"files/{written['id']}/")
    assert (download.getvalue().decode(), download["Content-Type"]) == (
        run["steps"][0]["output"],
        "application/octet-stream",
    )
    assert download["Content-Disposition"] == 'attachment; filename="copy.html"'
    caller.refused(409, "DELETE", f"files/{written['id']}/")
    assert caller.get("files/")["results"] == [uploaded]
    caller.ok("DELETE", f"files/{uploaded['id']}/")
    assert caller.get("files/")["results"] == []


def test_a_goal_is_asked_about_drafted_revised_and_charged(engine, caller, model):
    model.say({"steps": [], "question": "Which?"}, {"steps": [ECHO]}, {"steps": [ECHO | {"id": "other"}]})
    plan = caller.post("plans/?wait=60", goal="Echo it")
    assert plan["question"] == "Which?"
    at = f"plans/{plan['id']}/"
    assert caller.post(f"{at}answer/?wait=60", answer="That")["status"] == "draft"
    assert caller.post(f"{at}revise/?wait=60", version=1, instruction="Rename")["spec"]["steps"][0]["id"] == "other"
    usage, charges = caller.get("usage/?days=2"), caller.get(f"charges/?plan={plan['id']}")["results"]
    assert (usage["calls"], usage["tokens"], len(charges), usage["by_plan"][0]["goal"]) == (3, 150, 3, "Echo it")
    assert caller.post("budgets/", plan=plan["id"], max_cost=0.5)["spent_cost"] == usage["cost"] > 0


def test_execute_goes_from_goal_to_result_once_and_gates_still_hold(engine, caller, approver, model):
    Caller(approver, can_approve=False).refused(403, "POST", "execute/", {"goal": "Echo"})
    assert model.requests == []

    model.say({"steps": [ECHO], "output": "{{ echo }}"}, Reply("Bad key", status=401))
    done, again = (caller.ok("POST", "execute/", {"goal": "Echo"}, **{"Idempotency-Key": "k"}) for _ in range(2))
    assert (done["success"], done["result"], done["steps_executed"], done["plan"]["status"]) == (
        True,
        "echo",
        1,
        "approved",
    )
    assert (again, tools.called()) == (done, ["echo"])

    down = caller.post("execute/", goal="Echo")
    assert (down["success"], down["run"], down["plan"]["status"], bool(down["error"])) == (False, None, "failed", True)

    nap = {"id": "nap", "tool": "wait", "args": {"seconds": 0.05}}
    held = caller.post("execute/", spec=spec(nap, ECHO | {"needs": ["nap"]}, GATED))
    assert (held["success"], held["result"], held["run"]["approvals"][0]["step_id"]) == (False, None, "send")
    assert "send" not in tools.called()


@pytest.mark.parametrize("meddling", ["edit", "answer"])
def test_execute_sent_again_does_not_approve_what_someone_else_put_in(engine, caller, member, model, meddling):
    model.say({"question": "Echo what?"}, {"steps": [ECHO]})
    call = ("POST", "execute/", {"goal": "Echo"})
    at, author = f"plans/{caller.ok(*call, **{'Idempotency-Key': 'k'})['plan']['id']}/", Caller(member("al", "author"))
    if meddling == "edit":
        author.ok("PUT", at, {"version": 0, "spec": spec()})
    else:
        author.post(f"{at}answer/?wait=60", answer="Something of mine")
    assert "by hand" in caller.refused(409, *call, **{"Idempotency-Key": "k"})[0]["message"]
    assert (caller.get(at)["status"], tools.called()) == ("draft", [])
