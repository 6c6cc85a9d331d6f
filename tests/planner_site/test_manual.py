"""docs/api.md, mcp.md and commands.md name exactly what exists, and their shell examples print what they say."""

import re
import subprocess
import sys

import pytest
from django.core.management import load_command_class

from planner_site.cli import COMMANDS
from tests.live import ROOT


def manual(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def test_every_route_is_documented_and_none_is_invented(client):
    paths = client.get("/api/v1/schema/").json()["paths"]
    routes = {f"{method.upper()} {path.removeprefix('/api/v1/')}" for path in paths for method in paths[path]}
    named = set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) \S+)`", manual("api")))
    assert named == {route.replace("{id}", "ID").replace("{number}", "N") for route in routes}


def test_every_tool_is_documented_with_its_arguments(caller):
    rows = re.findall(r"(?m)^\| `(\w+)` \|([^|]*)\|", manual("mcp"))
    offered = {tool["name"]: tool["inputSchema"] for tool in caller.rpc("tools/list").json()["result"]["tools"]}
    assert {name: set(re.findall(r"\w+\??", arguments)) for name, arguments in rows} == {
        name: {each if each in schema.get("required", []) else f"{each}?" for each in schema["properties"]}
        for name, schema in offered.items()
    }


def test_every_command_is_documented_and_takes_the_options_named():
    usages = re.findall(r"`planner ([a-z][a-z-]+)([^`]*)`", manual("commands"))
    assert {name.replace("-", "_") for name, _ in usages} == {path.stem for path in COMMANDS.glob("[a-z]*.py")}
    for name, rest in usages:
        parser = load_command_class("planner_site", name.replace("-", "_")).create_parser("planner", name)
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", parser.format_help())), name


@pytest.mark.services
@pytest.mark.parametrize("name", ["api", "commands"])
def test_the_shell_examples_print_what_their_comments_say(name, live, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", manual(name), re.DOTALL))
    preamble = f'planner() {{ "{sys.executable}" "{ROOT / "manage.py"}" "$@"; }}\n'
    command = ["bash", "-euo", "pipefail", "-c", preamble + script.replace("http://127.0.0.1:8000", live.url)]
    done = subprocess.run(command, env=live.env, cwd=tmp_path, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    said = re.findall(r"(?m)  # (.*)$", script)
    assert done.stdout.splitlines()[-len(said) :] == said
