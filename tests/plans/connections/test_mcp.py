import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from execution.approvals import decide
from plans import files
from plans.connections import mcp_client, mcp_servers
from plans.context import planning_context
from plans.models import McpServer, Secret
from plans.tools import Effect, OutcomeUnknown
from plans.tools.registry import tools_for
from tests.live import eventually, free_port

ROOT = Path(__file__).parents[3]
SERVER = ROOT / "tests/fakes/mcp_server.py"
TREE = {"size": 1, "children": [{"size": 2, "children": [{"size": 4}]}]}


@pytest.fixture
def connect(namespace):
    def add(name, **fields):
        server = McpServer.objects.create(namespace=namespace, name=name, **fields)
        mcp_servers.refresh(server)
        return server

    yield add
    mcp_client.close_all()


@pytest.fixture(scope="module")
def served():
    """The URL of the test server on streamable HTTP."""
    port = free_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, SERVER, str(port)]) as process:
        try:
            eventually(listening)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


def test_s6_a_tool_with_a_recursive_schema_is_checked_and_called(connect, served, reviewed, approved, finish):
    connect("yard", url=served)
    assert "'big' is not of type 'integer'" in reviewed("yard_weigh", tree={"size": 1, "children": [{"size": "big"}]})
    tree = {"size": "{{ inputs.n }}", "children": [TREE]}
    plan = approved({"id": "a", "tool": "yard_weigh", "args": {"tree": tree}}, inputs={"n": {"type": "integer"}})
    assert finish(plan, n=10).output == 17


def test_s6_a_schema_that_is_all_reference_or_leads_nowhere_is_still_usable():
    shape = {"type": "object", "properties": {"n": {"type": "integer"}}}
    assert mcp_servers.usable({"$ref": "#/$defs/a", "$defs": {"a": shape}})["properties"] == shape["properties"]
    broken = {"properties": {"n": {"$ref": "https://schemas.example/n"}}}
    assert mcp_servers.usable(broken) == {"type": "object", "properties": {"n": {}}}


def test_hints_give_effects_until_the_admin_says_otherwise(connect, served, namespace):
    server = connect("yard", url=served)
    tools = tools_for(namespace)
    assert [tools[f"yard_{name}"].effect for name in ("weigh", "hang", "crash", "out_of_stock")] == list(Effect)
    assert tools["yard_weigh"].untrusted
    row = server.tools.get(name="out-of-stock")
    row.chosen_effect = "read"
    row.save()
    mcp_servers.refresh(server)
    assert tools_for(namespace)["yard_out_of_stock"].effect is Effect.READ


def test_r1_a_reply_with_is_error_fails_the_step(connect, served, approved, approver, finish, settle):
    connect("yard", url=served)
    run = finish(
        approved({"id": "a", "tool": "yard_out_of_stock"}, {"id": "b", "tool": "value", "args": {"value": "{{ a }}"}})
    )
    decide(run.approvals.get(), "approve", by=approver)
    first, second = (run := settle(run)).steps()
    assert (run.status, second.status, "The shelf is empty." in first.error) == ("failed", "skipped", True)


def test_a_silent_tool_times_out_and_the_session_goes_on(connect, served, use, tool_context):
    connect("yard", url=served)
    with pytest.raises(OutcomeUnknown, match="timed out"):
        use("yard_hang", context=replace(tool_context, timeout=0.5))
    assert use("yard_weigh", tree=TREE) == 7


def test_the_guard_holds_for_servers(connect, served, settings):
    settings.PLANNER_PRIVATE_HOSTS = []
    assert "PLANNER_PRIVATE_HOSTS" in connect("yard", url=served).error


def test_a_context_source_informs_planning_and_a_broken_one_does_not_stop_it(connect, served, namespace, settings):
    connect("yard", url=served).tools.filter(name="recall").update(context_arguments={"query": "{{ goal }}"})
    assert planning_context(namespace, "stock") == ["From yard_recall: Notes on stock: the warehouse is in Lyon."]
    McpServer.objects.update(url="", line="false")
    assert planning_context(namespace, "stock") == []


def test_a_dead_server_fails_its_step_and_not_the_app(connect, served, approved, finish):
    connect("yard", url=served)
    McpServer.objects.update(url="", line="sh -c 'echo No licence >&2'")
    weigh = {"id": "a", "tool": "yard_weigh", "args": {"tree": TREE}}
    dead, alive = finish(approved(weigh, {"id": "b", "tool": "calculate", "args": {"expression": "1 + 1"}})).steps()
    assert (dead.status, alive.output) == ("failed", 2)
    assert "can't be reached" in dead.error and "No licence" in dead.error


@pytest.mark.services
def test_a_stdio_server_is_kept_between_calls_and_restarted_when_it_dies(connect, use, namespace, caplog):
    Secret.objects.create(namespace=namespace, name="token", value="tok-51d0c7aa", tools="yard")
    connect(
        "yard", line=f"sh -c 'echo $TOKEN; exec {sys.executable} {SERVER}'", environment="TOKEN={{ secrets.token }}"
    )
    first = use("yard_whoami")
    assert use("yard_whoami") == {"pid": first["pid"], "token": "[secret token]", "home": None}
    os.kill(first["pid"], signal.SIGKILL)
    assert use("yard_whoami")["pid"] != first["pid"]
    with pytest.raises(OutcomeUnknown):
        use("yard_crash")
    last = use("yard_whoami")["pid"]
    mcp_client.close_all()
    assert not psutil.pid_exists(last)
    assert "51d0c7aa" not in caplog.text


@pytest.mark.services
@pytest.mark.timeout(600)
def test_plans_call_servers_that_others_wrote(connect, approved, finish, tmp_path, namespace):
    folder = subprocess.run([ROOT / ".ci/mcp-servers"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    git = ["git", "-C", tmp_path, "-c", "user.name=Ada", "-c", "user.email=ada@shop.example"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Open the shop"], check=True)
    for name, line in [
        ("time", "bin/mcp-server-time"),
        ("repo", f"bin/mcp-server-git --repository {tmp_path}"),
        ("all", "node_modules/.bin/mcp-server-everything stdio"),
    ]:
        assert connect(name, line=f"{folder}/{line}").error == ""
    noon = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    run = finish(
        approved(
            {"id": "tokyo", "tool": "time_convert_time", "args": noon},
            {"id": "log", "tool": "repo_git_log", "args": {"repo_path": str(tmp_path)}},
            {"id": "echo", "tool": "all_echo", "args": {"message": "{{ tokyo.time_difference }}"}},
            {"id": "sums", "for_each": list(range(20)), "tool": "all_get_sum", "args": {"a": "{{ item }}", "b": 100}},
            {"id": "image", "tool": "all_get_tiny_image"},
            output=["{{ log }}", "{{ echo }}", "{{ sums[19] }}"],
        )
    )
    assert run.status == "completed", run.error
    assert [part in text for part, text in zip(["Open the shop", "+9.0h", "119"], run.output, strict=True)] == [
        True
    ] * 3
    assert files.run_files(run.pk).get().content_type == "image/png"
    assert tools_for(namespace)["repo_git_reset"].effect is Effect.DESTRUCTIVE


def test_a_server_at_a_url_gets_a_secret_only_if_that_names_its_host(connect, served, namespace):
    # Whoever may add a server could otherwise name it after a command, and be sent that command's secret.
    Secret.objects.create(namespace=namespace, name="token", value="tok-51d0c7aa", tools="deploy")
    server = connect("deploy", url=served, headers="Authorization: Bearer {{ secrets.token }}")
    assert "must list 127.0.0.1" in server.error
    Secret.objects.update(hosts="127.0.0.1")
    mcp_servers.refresh(server)
    assert server.error == ""


def test_a_url_among_a_tools_arguments_does_not_earn_its_server_a_secret(namespace, reviewed):
    Secret.objects.create(namespace=namespace, name="token", value="tok-51d0c7aa", hosts="shop.example")
    server = McpServer.objects.create(namespace=namespace, name="yard", line="false")
    parameters = {"type": "object", "properties": {"url": {"type": "string"}, "key": {"type": "string"}}}
    server.tools.create(name="fetch", parameters=parameters, hinted_effect="read")
    args = {"url": "https://shop.example/", "key": "{{ secrets.token }}"}
    assert "may go only to shop.example" in reviewed("yard_fetch", **args)
    Secret.objects.update(tools="yard_fetch")
    assert reviewed("yard_fetch", **args) == ""
