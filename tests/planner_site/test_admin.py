import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.urls import reverse

from execution.models import Approval, Run, StepRun
from plans.models import Event, Namespace, Plan, PlanVersion, Step
from tests.execution.engine.steps import step
from tests.forms import signed_in

RECORDS = [Plan, PlanVersion, Step, Run, StepRun, Approval, Event]


def url(model, view, *ids):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=ids)


@pytest.fixture
def root(client, namespace):
    client.force_login(User.objects.create_superuser("root"))
    return client


@pytest.fixture
def run(approved, finish):
    return finish(approved(step("send", "post", approval=True), goal="Classified"))


def test_every_entry_of_the_menu_has_its_place_and_opens(root):
    sections = root.get("/admin/").context["app_list"]
    assert "Other" not in [section["name"] for section in sections]
    entries = [entry for section in sections for entry in section["models"]]
    assert {"Budget", "LanguageModel", "PlanTemplate", "Secret", "Webhook"} <= {e["object_name"] for e in entries}
    for entry in entries:
        assert root.get(entry["admin_url"], {"q": "x"}).status_code == 200, entry["name"]
        assert not entry["add_url"] or root.get(entry["add_url"]).status_code == 200, entry["name"]


def test_not_even_a_superuser_alters_a_version_a_status_or_an_event(run, root, namespace):
    before = [list(model.objects.values()) for model in RECORDS]
    for model in RECORDS:
        id = model.objects.first().pk
        assert root.get(url(model, "change", id)).status_code == 200
        sent = {"status": "completed", "decision": "approve", "message": "", "post": "yes"}
        for path in (url(model, "add"), url(model, "change", id), url(model, "delete", id)):
            assert root.post(path, sent).status_code == 403, path
        root.post(url(model, "changelist"), sent | {"action": "delete_selected", "_selected_action": id})
    assert [list(model.objects.values()) for model in RECORDS] == before


def test_s7_a_namespaces_admin_sees_only_its_rows_and_other_roles_nothing(run, member, approver):
    stranger = signed_in(member("eve", "admin", Namespace.objects.create(name="other")))
    for model in RECORDS:
        assert stranger.get(url(model, "changelist")).context["cl"].result_count == 0
        assert stranger.get(url(model, "change", model.objects.first().pk)).url == "/admin/"
    assert stranger.get(url(User, "changelist")).status_code == 403
    bob = signed_in(approver)
    for model in admin.site._registry:
        assert bob.get(url(model, "changelist")).url.startswith("/admin/login/")
    assert bob.get("/admin/", follow=True).status_code == 403
