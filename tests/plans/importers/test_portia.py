import json

import pytest

from plans.format.graph import Graph
from plans.format.problems import FormatError
from plans.format.spec import parse
from plans.importers import read_source
from plans.importing import import_plan
from plans.tools.registry import installed


def step(tool, output, *names, **literals):
    inputs = [{"name": f"${name}"} for name in names] + [{"name": f"${k}", "value": v} for k, v in literals.items()]
    return {"task": f"Do {output}.", "tool_id": tool, "output": f"${output}", "inputs": inputs}


def read(*steps, **fields):
    source = read_source(json.dumps({"steps": steps, **fields}, indent=1), installed())
    assert (source.format, source.problems) == ("portia", [])
    return source.spec


def test_every_spelling_gives_the_same_plan():
    flat = read(step("search_tool", "hits", q="tides"), query="Tides", tool_ids=["search_tool"])
    named = step(None, "hits", q="tides") | {"tool_name": "Search Tool", "condition": None}
    assert read(named, id="plan-1", plan_context={"query": "Tides"}, plan_inputs=None) == flat
    assert flat["steps"] == [{"id": "hits", "description": "Do hits.", "tool": "search", "args": {"query": "tides"}}]


def test_reads_run_at_once_and_writes_keep_their_place():
    spec = read(
        step("search_tool", "a", query="a"),
        step("search_tool", "b", query="b"),
        step("file_writer_tool", "saved", filename="x.txt", content="x"),
        step("file_reader_tool", "back", filename="x.txt"),
        step("llm_tool", "end", "a"),
    )
    needs = {"a": [], "b": [], "saved": ["a", "b"], "back": ["saved"], "end": ["saved", "a"]}
    assert Graph(parse(spec)).needs == needs


def test_literals_are_arguments_and_a_model_fills_in_only_the_rest():
    mail = step("portia:google:gmail:send_email", "sent", "text", recipients="['a@b.example']", subject="{{ text }}")
    spec = read(mail, plan_inputs=[{"name": "$text", "value": "Hello"}])
    filler, sent = spec["steps"]
    assert spec["inputs"] == {"text": {"default": "Hello"}}
    assert list(filler["args"]["schema"]["properties"]) == ["body"]
    assert sent["args"] == {"to": ["a@b.example"], "subject": '{{ "{{" }} text }}', "body": "{{ sent_args.body }}"}


def test_sql_that_a_model_must_write_goes_through_an_agent():
    assert read(step("run_sql", "rows"))["steps"][0]["args"] == {"task": "Do rows.", "tools": ["sql"]}


def test_names_that_a_plan_cannot_use_are_changed():
    spec = read(*(step(None, name) for name in ("index", "1", "größe", "x", "x")), step(None, "end", "index", "1", "x"))
    assert [each["id"] for each in spec["steps"]] == ["step_index", "step_1", "gr_e", "x", "x_2", "end"]
    assert spec["steps"][-1]["args"]["data"] == {"$index": "{{ step_index }}", "$1": "{{ step_1 }}", "$x": "{{ x_2 }}"}


def test_a_tool_that_we_lack_gives_a_draft_that_offers_the_nearest(namespace, approver):
    plan = import_plan(namespace, json.dumps({"steps": [step("portia:google:drive:search", "found")]}), by=approver)
    [error] = plan.current.errors
    assert (plan.status, error["step"]) == ("draft", "found")
    assert error["message"].startswith("There is no tool drive_search. Did you mean search")


@pytest.mark.parametrize(
    ("second", "line", "says"),
    [
        ('{"task": "B",\n"inputs": [{"name": "$frist"}]}', 4, "Did you mean $first?"),
        ('{"output": "$b"}', 3, "required"),
    ],
)
def test_an_error_names_its_line(second, line, says):
    with pytest.raises(FormatError) as caught:
        read_source('{"steps": [\n{"task": "A", "output": "$first"},\n' + second + "]}", installed())
    assert says in str(caught.value)
    assert caught.value.problems[0].line == line
