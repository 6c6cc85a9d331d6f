from dataclasses import replace

import psutil
import pytest

from plans.models import Command, Secret
from plans.tools import Effect, OutcomeUnknown, ToolError
from plans.tools.registry import tools_for
from tests.live import eventually


@pytest.fixture
def register(namespace):
    def make(line, name="job", **fields):
        command = Command(namespace=namespace, name=name, line=line, **fields)
        command.full_clean()
        command.save()
        return command

    return make


def test_a_value_is_one_argument_and_no_shell_reads_it(register, use):
    parameters = {"text": {"type": "string"}, "more": {"type": "array"}, "n": {"type": "integer", "default": -1}}
    register("printf '[%s]' {text} --n={n} {more}", parameters=parameters)
    printed = use("run_command", command="job", args={"text": "a b; $(echo x) {n}", "more": ["*", 2]})
    assert printed == {"stdout": "[a b; $(echo x) {n}][--n=-1][*][2]", "stderr": ""}
    with pytest.raises(ToolError, match="for an option"):
        use("run_command", command="job", args={"text": "--force", "more": []})
    with pytest.raises(ToolError, match="n: 'x' is not of type 'integer'"):
        use("run_command", command="job", args={"text": "", "more": [], "n": "x"})


def test_the_environment_is_clean_but_for_what_the_admin_adds(register, use, namespace):
    register("env", environment="TOKEN={{ secrets.token }}")
    secret = Secret.objects.create(namespace=namespace, name="token", value="tok-51d0c7aa", tools="other")
    with pytest.raises(ToolError, match="don't include job"):
        use("run_command", command="job")
    Secret.objects.filter(pk=secret.pk).update(tools="job")
    environment = dict(line.split("=", 1) for line in use("run_command", command="job")["stdout"].splitlines())
    assert set(environment) == {"PATH", "LANG", "PLANNER_IDEMPOTENCY_KEY", "TOKEN"}
    assert environment["TOKEN"] == "[secret token]"


def test_a_failure_is_reported_with_what_was_printed(register, use):
    register("sh -c 'echo Disk full >&2; exit 3'")
    register("/nonexistent/program", "gone")
    with pytest.raises(ToolError, match="exited with 3: Disk full"):
        use("run_command", command="job")
    with pytest.raises(ToolError, match="can't start"):
        use("run_command", command="gone")


def test_a_command_that_times_out_is_stopped_with_its_children(register, use, tool_context, tmp_path):
    register("sh -c 'sleep 600 & echo $! > child; wait'", directory=str(tmp_path))
    with pytest.raises(OutcomeUnknown, match="timed out"):
        use("run_command", command="job", context=replace(tool_context, timeout=0.5))
    child = int((tmp_path / "child").read_text())
    eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


def test_review_knows_each_commands_parameters_and_effect(register, reviewed, namespace, django_assert_num_queries):
    assert "The command job is not registered" in reviewed("run_command", command="job")
    command = register("echo {n}", parameters={"n": {"type": "integer"}}, effect="read", description="Counts.")
    assert "job needs the argument n" in reviewed("run_command", command="job")
    assert reviewed("run_command", command="job", args={"n": "{{ inputs.x }}"}) == ""
    with django_assert_num_queries(1):
        tool = tools_for(namespace)["run_command"]
    assert "Counts." in tool.description
    assert [tool.effect_of({"command": name}) for name in ("job", "{{ inputs.x }}")] == [
        Effect.READ,
        Effect.DESTRUCTIVE,
    ]
    command.delete()
    assert "not registered" in reviewed("run_command", command="job")
