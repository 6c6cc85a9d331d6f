"""The pages on tools and templates say what is so."""

import re
from importlib import import_module
from pkgutil import iter_modules

import yaml

from plans.templating import templates_for
from plans.tools import builtin
from plans.tools.registry import installed
from tests.live import ROOT, Server


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def block(name, language, start=""):
    return re.search(rf"```{language}\n({start}.*?)```", page(name), re.DOTALL)[1]


def test_the_page_lists_exactly_the_built_in_tools():
    listed = dict(re.findall(r"^\| `(\w+)\((.*?)\)` \|", page("tools"), re.MULTILINE))
    names = {
        name
        for module in iter_modules(builtin.__path__)
        for name in dir(import_module(f"{builtin.__name__}.{module.name}"))
    }
    built_in = {name: tool.parameters for name, tool in installed().items() if name in names}
    assert listed == {
        name: ", ".join(each + "?" * (each not in schema.get("required", ())) for each in schema["properties"])
        for name, schema in built_in.items()
    }


def test_the_table_example_gives_what_it_says(approved, finish):
    spec = yaml.safe_load(block("tools", "yaml", "goal:"))
    assert finish(approved(*spec.pop("steps"), **spec)).output == [1300, 830]


def test_the_example_of_writing_tools_runs(tmp_path):
    (tmp_path / "mytools.py").write_text(block("writing-tools", "python"))
    (tmp_path / "labels.yaml").write_text(block("writing-tools", "yml"))
    command, *_, answer = block("writing-tools", "console").splitlines()
    _, setting, _, *words = command.split()
    assert answer in Server(tmp_path, **dict([setting.split("=")])).planner(*words).stdout


def test_the_page_lists_each_template_with_its_inputs(namespace):
    listed = dict(re.findall(r"^\| `(\w+)` \| (`\w.*?) \|", page("templates"), re.MULTILINE))
    assert listed == {
        row.name: ", ".join(f"`{name}{'?' * ('default' in schema)}`" for name, schema in row.spec["inputs"].items())
        for row in templates_for(namespace, examples=False)
    }
