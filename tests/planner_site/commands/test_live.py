"""The commands as processes of their own."""

import json
import signal
import subprocess
import sys

import pytest

from planner_site.cli import COMMANDS, overview
from tests.fakes.door import Door
from tests.live import ROOT, Server
from tests.planner_site.callers import ECHO, spec


def start(server, *words):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, ROOT / "manage.py", *words], env=server.env, text=True, **pipes)


def read_until(process, text):
    assert any(text in line for line in iter(process.stderr.readline, "")), f"{text} was never shown"


def test_help_lists_each_of_our_commands_and_none_of_djangos():
    listed = [line.split()[0] for line in overview().splitlines() if line.startswith("  ")]
    assert sorted(listed) == sorted(path.stem.replace("_", "-") for path in COMMANDS.glob("[a-z]*.py"))


@pytest.mark.services
def test_beside_a_server_progress_is_live_and_the_run_outlives_the_command(live):
    with Door() as door:
        held = door.hold("slow")
        plan = live.approved(door.step("slow"), output="{{ slow }}")
        with start(live, "execute", plan[:8]) as command:
            read_until(command, "slow: started")
            command.kill()
        with start(live, "watch", plan[:8]) as command:
            read_until(command, "slow: started")
            held.set()
            assert (command.communicate()[0], command.returncode) == ("slow answered\n", 0)
        assert door.counts() == {"slow": 1}


@pytest.mark.services
def test_beside_a_server_a_goal_is_drafted_and_links_lead_to_its_port(live):
    live.model.say({"steps": [ECHO], "output": "{{ echo }}"})
    run = json.loads(live.planner("run", "Echo it", "--yes", "--json").stdout)
    assert (run["output"], run["url"]) == ("echo", f"{live.url}/runs/{run['id']}/")
    assert "Did you mean status?" in live.planner("statsu", check=False).stderr


@pytest.mark.services
def test_r6_with_no_server_ctrl_c_cancels_and_keeps_the_step_in_flight(tmp_path):
    alone = Server(tmp_path, PLANNER_TOOL_MODULES="tests.tools,tests.planner_site.noisy")
    with Door() as door:
        held = door.hold("a")
        steps = {"id": "loud", "tool": "noisy"}, door.step("a", needs=["loud"]), door.step("b", needs=["a"])
        (file := tmp_path / "plan.json").write_text(json.dumps(spec(*steps)))
        with start(alone, "run", file, "--yes", "--json") as command:
            read_until(command, "a: started")
            command.send_signal(signal.SIGINT)
            read_until(command, "Cancelling")
            held.set()
            run = json.loads(command.communicate()[0])
    assert (command.returncode, run["status"], run["steps"][1]["output"]) == (1, "cancelled", "a answered")
    assert door.counts() == {"a": 1}
