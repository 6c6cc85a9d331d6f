import pytest
from django.db import connection

from plans.models import Command, Database, McpServer, PlanTemplate, Secret


@pytest.fixture
def keeper(client, member):
    """The browser of a namespace's admin who is not a superuser."""
    client.force_login(member("keeper", "admin").user)
    return client


def test_a_secret_goes_in_encrypted_and_never_comes_out(keeper, namespace):
    form = {"namespace": namespace.pk, "name": "key", "value": "tok-51d0c7aa", "hosts": ""}
    refused = keeper.post("/admin/plans/secret/add/", form).text
    assert "Name the hosts or the tools" in refused and "51d0c7aa" not in refused
    keeper.post("/admin/plans/secret/add/", form | {"hosts": "shop.example"})
    page = f"/admin/plans/secret/{Secret.objects.get().pk}/change/"
    assert "51d0c7aa" not in keeper.get(page).text
    assert "enter its value again" in keeper.post(page, form | {"value": "", "hosts": "evil.example"}).text
    keeper.post(page, form | {"name": "renamed", "value": "", "hosts": "shop.example"})
    assert list(Secret.objects.values_list("name", "value", "hosts")) == [("renamed", "tok-51d0c7aa", "shop.example")]
    with connection.cursor() as cursor:
        cursor.execute("SELECT value FROM plans_secret")
        assert "51d0c7aa" not in cursor.fetchone()[0]


def test_only_a_superuser_registers_what_reaches_the_machine(keeper, namespace):
    form = {"namespace": namespace.pk, "name": "job", "line": "true", "effect": "read"}
    assert [keeper.post(f"/admin/plans/{model}/add/", form).status_code for model in ("command", "database")] == [
        403
    ] * 2
    assert "either a URL or a command line" in keeper.post("/admin/plans/mcpserver/add/", form).text
    server = McpServer.objects.create(namespace=namespace, name="local", line="true")
    assert keeper.post(f"/admin/plans/mcpserver/{server.pk}/change/", form).status_code == 403


def test_commands_and_databases_are_checked_when_saved(admin_client, namespace):
    form = {"namespace": namespace.pk, "name": "job", "line": "echo {n}", "effect": "read", "row_limit": 10}
    assert "n must be both" in admin_client.post("/admin/plans/command/add/", form).text
    admin_client.post("/admin/plans/command/add/", form | {"parameters": '{"n": {"type": "integer"}}'})
    assert Command.objects.get().parameters == {"n": {"type": "integer"}}
    assert "absolute path" in admin_client.post("/admin/plans/database/add/", form | {"url": "sqlite:///a.db"}).text
    admin_client.post("/admin/plans/database/add/", form | {"url": "postgresql://a:51d0c7aa@db.example/a"})
    assert "51d0c7aa" not in admin_client.get(f"/admin/plans/database/{Database.objects.get().pk}/change/").text


def test_saving_a_server_says_why_its_tools_cannot_be_listed(admin_client, namespace, transactional_db):
    form = {"namespace": namespace.pk, "name": "yard", "line": "/nonexistent/server", "enabled": "on"}
    assert "be reached" in admin_client.post("/admin/plans/mcpserver/add/", form, follow=True).text


def test_a_template_is_validated_and_what_was_typed_is_kept(admin_client, namespace):
    deploy = PlanTemplate.objects.get(name="deploy")
    page = f"/admin/plans/plantemplate/{deploy.pk}/change/"
    source = admin_client.get(page).context["adminform"].form.initial["source"]
    refused = admin_client.post(page, {"name": "deploy", "source": source.replace("http_request", "http_reqest")}).text
    assert "step health, tool: There is no tool http_reqest" in refused and "tool: http_reqest" in refused
    admin_client.post(page, {"name": "deploy", "source": source.replace("Deploy a version", "Ship it")})
    deploy.refresh_from_db()
    assert deploy.spec["goal"].startswith("Ship it")
