"""Each shipped template, run against real things."""

import sqlite3
import sys
import tomllib
from contextlib import closing

import pytest

from execution.approvals import decide
from plans.errors import Conflict, Invalid, NotFound
from plans.models import Command, Database, Fact, Namespace, PlanTemplate
from plans.review import approve_plan
from plans.templating import install_templates, plan_from_template, save_as_template, templates_for
from tests.calling import open_run_file
from tests.fakes.web import Reply

EIGHT = ["analyze", "audit", "deploy", "incident", "migrate", "onboard", "refactor", "setup"]


@pytest.fixture
def follow(namespace, approver, finish, settle):
    """Run a template, giving one decision and one answer to everything that it asks."""

    def run(template, /, decision="approve", answer=None, **inputs):
        run = finish(approve_plan(plan_from_template(namespace, template, by=approver), 1, by=approver), **inputs)
        while run.status == "waiting":
            decide(run.approvals.filter(decided_at=None).first(), decision, by=approver, value=answer)
            run = settle(run)
        return run

    return run


def text_of(run, path):
    with open_run_file(run.pk, path) as file:
        return file.read().decode()


def statuses(run):
    return {step.key: step.status for step in run.steps()}


def register(namespace, folder, name, line, parameter):
    Command.objects.create(
        namespace=namespace, name=name, line=line, parameters={parameter: {}}, directory=folder, effect="write"
    )


def test_the_shipped_templates_are_listed_and_an_admins_edit_survives_a_migration(namespace):
    assert [each.name for each in templates_for(namespace, examples=False)] == EIGHT
    PlanTemplate.objects.filter(name="deploy").update(enabled=False)
    install_templates("default")
    assert "deploy" not in [each.name for each in templates_for(namespace)]


def test_a_template_that_needs_what_is_not_registered_says_so_before_approval(namespace, approver):
    plan = plan_from_template(namespace, "migrate", by=approver)
    with pytest.raises(Invalid, match=r"(?s)database main is not registered.*command backup_database is not"):
        approve_plan(plan, 1, by=approver)
    with pytest.raises(NotFound, match="Did you mean deploy"):
        plan_from_template(namespace, "deplyo", by=approver)


def test_a_saved_template_belongs_to_its_namespace_and_hides_no_other(approved, approver, namespace):
    plan = approved({"id": "a", "tool": "current_time"})
    save_as_template(plan, "clock", by=approver)
    assert plan_from_template(namespace, "clock", by=approver).current.spec == plan.current.spec
    assert "clock" not in [each.name for each in templates_for(Namespace.objects.create(name="other"))]
    for name in ("clock", "deploy"):
        with pytest.raises(Conflict, match="already"):
            save_as_template(plan, name, by=approver)


def test_the_examples_do_real_work_offline(follow, namespace):
    runs = {each.name: follow(each.name) for each in templates_for(namespace, examples=True)}
    assert runs["split-a-bill"].output.startswith("The bill comes to 85.57 with the tip.\n\n- Ada pays 36.23")
    assert runs["sales-chart"].output.startswith("South leads with 40.8% of sales.")
    assert text_of(runs["expense-claim"], "claim.txt").endswith("266.6, approved by a person.")


@pytest.fixture
def service(namespace, site, tmp_path):
    """A service whose version is a file. Version 3 is sick, and version 4 fails its tests."""
    live = tmp_path / "live"
    live.write_text("1")
    register(namespace, tmp_path, "run_tests", "test {version} != 4", "version")
    register(namespace, tmp_path, "deploy", """sh -c 'printf %s "$1" >> live' sh {version}""", "version")
    sick = Reply("Sick", 503)
    web = site({"/": lambda _: sick if live.read_text().endswith("3") else "OK"})
    return live, {"previous_version": "1", "health_url": web.url}


def test_deploy_healthy(follow, service):
    run = follow("deploy", version="2", **service[1])
    assert (run.status, service[0].read_text(), statuses(run)["rollback"]) == ("completed", "12", "skipped")


def test_deploy_fails_its_check_and_rolls_back(follow, service, monkeypatch):
    monkeypatch.setattr("execution.rules.calls.back_off", lambda failures: 0)
    run = follow("deploy", version="3", **service[1])
    assert (run.status, service[0].read_text(), statuses(run)["recovered"]) == ("failed", "131", "completed")
    assert [each.step_id for each in run.approvals.all()] == ["go_ahead"]  # The rollback waits for nobody.


@pytest.mark.parametrize(("version", "decision"), [("4", "approve"), ("2", "deny")])
def test_deploy_touches_nothing_after_failed_tests_or_a_no(follow, service, version, decision):
    assert follow("deploy", decision, version=version, **service[1]).status == "failed"
    assert service[0].read_text() == "1"


@pytest.mark.parametrize(
    ("script", "status", "row"),
    [
        ("ALTER TABLE users ADD email text", "completed", ("Ada", None)),
        ("DROP TABLE users", "failed", ("Ada",)),
        ("DELETE FROM users; nonsense", "failed", ("Ada",)),
    ],
)
def test_migrate_keeps_a_good_change_and_restores_after_a_bad_one(follow, namespace, tmp_path, script, status, row):
    with closing(sqlite3.connect(tmp_path / "main.db")) as database:
        database.executescript("CREATE TABLE users (name text); INSERT INTO users VALUES ('Ada')")
    (tmp_path / "0002.sql").write_text(script)
    apply = "import sqlite3, sys; sqlite3.connect('main.db').executescript(open(sys.argv[1]).read())"
    Database.objects.create(namespace=namespace, name="main", url=f"sqlite:///{tmp_path}/main.db")
    register(namespace, tmp_path, "backup_database", "cp main.db {name}.db", "name")
    register(namespace, tmp_path, "restore_database", "cp {name}.db main.db", "name")
    register(namespace, tmp_path, "apply_migration", f'{sys.executable} -S -c "{apply}" {{migration}}.sql', "migration")
    assert follow("migrate", migration="0002", table="users", columns=["email"]).status == status
    with closing(sqlite3.connect(tmp_path / "main.db")) as database:
        assert database.execute("SELECT * FROM users").fetchall() == [row]


def test_analyze_turns_an_upload_into_a_report_with_a_chart(follow, uploaded):
    uploaded("sales.csv", "\ufeffSales 2027\r\n\r\nregion;amount\r\nNorth;1.200,50\r\nA|B;830,00\r\nNorth;99,50\r\n")
    run = follow("analyze", path="sales.csv")
    assert "| North | 1,300 |\n| A\\|B | 830 |" in text_of(run, "report.md")
    assert ">amount by region<" in text_of(run, "chart.svg")


def test_audit_reports_missing_headers_and_dead_pages(follow, site):
    web = site({"/": Reply("Hi", headers={"X-Frame-Options": "DENY"})})
    urls, headers = [web.url, f"{web.url}/gone"], ["X-Frame-Options", "Referrer-Policy"]
    run = follow("audit", answer="Bo will", urls=urls, required_headers=headers)
    assert [page["faults"][1:] for page in run.output["pages"]] == [
        ["It lacks Referrer-Policy."],
        ["It could not be fetched."],
    ]
    assert "- It does not use HTTPS." in text_of(run, "audit.md")


def test_setup_writes_a_project(follow):
    run = follow("setup", answer="git.example/stock", name="stock", summary='Counts "things"')
    assert tomllib.loads(text_of(run, "stock/pyproject.toml"))["project"]["description"] == 'Counts "things"'
    assert len(run.output["files"]) == 5
    assert Fact.objects.get().content.endswith("lives at git.example/stock")


def test_refactor_renames_whole_words_in_copies(follow, uploaded):
    uploaded("a.py", "def total(): pass\nsubtotal = total()\n")
    uploaded("b.py", "x = 1\n")
    run = follow("refactor", answer="Green", old_name="total", new_name="amount")
    assert [each["path"] for each in run.output["changed"]] == ["a.py"]
    assert text_of(run, "a.py") == "def amount(): pass\nsubtotal = amount()\n"
    assert "b.py already uses the name x" in follow("refactor", old_name="total", new_name="x").error


def test_onboard_mails_the_checklist(follow, smtp):
    people = {"name": "Ada", "email": "ada@shop.example", "manager_email": "bo@shop.example"}
    assert follow("onboard", answer="Done", start_date="2027-03-01", **people).status == "completed"
    (message,) = smtp
    assert (message["To"], message["Cc"]) == ("ada@shop.example", "bo@shop.example")
    assert "2027-03-29: Agree on goals" in next(message.iter_attachments()).get_content()


def test_incident_briefs_a_responder_and_remembers_the_fix(follow, site, smtp, uploaded):
    uploaded("runbook.md", "If checkout fails, restart the queue.")
    replies = iter([Reply("Down", 503), "OK"])
    web = site({"/": lambda _: next(replies)})
    run = follow(
        "incident", answer="Restarted it", summary="Checkout is down", health_url=web.url, notify=["ops@shop.example"]
    )
    assert "restart the queue" in next(step.output for step in run.steps() if step.key == "briefing")
    assert [each["Subject"] for each in smtp] == ["Incident: Checkout is down", "Resolved: Checkout is down"]
    assert "Health check: failed.\n- Fix: Restarted it" in text_of(run, "incident.md")
    assert Fact.objects.get().content.endswith("Fix: Restarted it")
