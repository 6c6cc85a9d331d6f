import json
import logging
from datetime import timedelta

import pytest
import time_machine
from django.core.management import call_command
from django.db import connection
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from execution.runs import start_run
from execution.schedules import create_schedule
from planner_site.operations.logs import JsonFormatter
from plans.models import Namespace, Secret
from plans.tokens import create_token
from tests.live import free_port

STEP = {"id": "look", "tool": "probe", "args": {"name": "look"}}


def test_health_needs_no_token_no_database_and_no_known_host(client):
    assert client.get("/healthz", headers={"Host": "pod-17:8000"}).json() == {"status": "ok"}


def test_readiness_fails_on_a_database_that_is_behind(client, db):
    fine = dict.fromkeys(["status", "database", "broker", "schedules"], "ok")
    assert client.get("/readyz").json() == fine | {"workers": "warning"}
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM django_migrations WHERE app = 'execution'")
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["database"]) == (503, "failed")


def test_metrics_are_for_admins_and_of_their_own_namespaces(client, member, approver, approved):
    def scrape(actor):
        return client.get("/metrics", headers={"Authorization": f"Bearer {create_token(actor.user, by=actor)}"})

    Namespace.objects.create(name="other")
    start_run(plan := approved(STEP), by=approver)
    create_schedule(by=approver, plan=plan, at=timezone.now() + timedelta(minutes=1))
    assert (client.get("/metrics").status_code, scrape(approver).status_code) == (401, 403)
    with time_machine.travel(timezone.now() + timedelta(minutes=10)):
        text = scrape(member("boss", "admin")).text
    families = text_string_to_metric_families(text)
    figures = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
    assert (figures["planner_runs", "default", "queued"], figures["planner_runs", "default", "failed"]) == (1, 0)
    assert figures["planner_run_delay_seconds", "default"] >= 600
    assert figures["planner_schedule_delay_seconds", "default"] >= 540
    assert "other" not in text


def test_events_are_logged_as_json_without_their_content(finish, approved, caplog):
    with caplog.at_level(logging.INFO, "planner.events"):
        run = finish(approved(STEP | {"args": {"name": "look", "value": "private"}}))
    lines = [JsonFormatter().format(record) for record in caplog.records]
    [line] = [each for each in map(json.loads, lines) if each["event"] == "step.started"]
    assert (line["run_id"], line["step_id"], line["level"]) == (str(run.pk), "look", "INFO")
    assert "private" not in str(lines)


@pytest.fixture
def doctor(db, capsys):
    def examine():
        try:
            call_command("doctor", "--json")
            code = 0
        except SystemExit as stop:
            code = stop.code
        checks = json.loads(capsys.readouterr().out)["checks"]
        return code, {each["name"]: each["status"] for each in checks if each["status"] != "ok"}

    return examine


def test_doctor_warns_of_what_is_absent_and_fails_on_what_is_broken(doctor, settings):
    assert doctor() == (0, {"workers": "warning", "model": "warning"})
    settings.OPENAI_BASE_URL = f"http://127.0.0.1:{free_port()}/v1"
    settings.EMAIL_URL, settings.EMAIL_BACKEND = "smtp://", "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    assert doctor() == (1, {"workers": "warning", "model": "failed", "mail": "failed"})


@pytest.mark.parametrize(
    "status, text, found",
    [(200, '{"data": [{"id": "mine"}]}', None), (200, '{"data": []}', "warning"), (401, "", "failed")],
)
def test_doctor_asks_the_models_server_for_its_list(doctor, settings, receiver, status, text, found):
    settings.OPENAI_BASE_URL, settings.PLANNER_MODEL = f"{receiver.url}/v1", "mine"
    receiver.replies = [(status, {}, text)]
    assert doctor()[1].get("model") == found
    assert receiver.next().path == "/v1/models"


def test_doctor_notices_a_changed_secret_key(doctor, namespace, settings):
    Secret.objects.create(namespace=namespace, name="token", value="hush")
    settings.SECRET_KEY = "another"
    assert doctor()[1]["secrets"] == "failed"
