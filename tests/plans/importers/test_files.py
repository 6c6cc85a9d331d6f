import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plans.errors import Forbidden, Invalid
from plans.format.export import to_json, to_yaml
from plans.format.problems import FormatError
from plans.importers import read_source
from plans.importing import import_plan, validate_source
from plans.tools.registry import installed

YAML = """\
goal: Greet Zoë
steps:
  - id: hello
    tool: value
    args:
      value: hello, ] // there
output: "{{ hello }}"
"""
SPEC = {
    "goal": "Greet Zoë",
    "steps": [{"id": "hello", "tool": "value", "args": {"value": "hello, ] // there"}}],
    "output": "{{ hello }}",
}
JSON = to_json(SPEC)


def read(source, format=None):
    return read_source(source, installed(), format)


def refusal(source):
    with pytest.raises(FormatError) as caught:
        read(source)
    return caught.value.problems[0]


@pytest.mark.parametrize("text", [YAML, JSON])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: "\ufeff" + text,
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: f"```\n{text}```",
        lambda text: f"Here is the plan:\n\n```yaml\n{text}```\n\nRun it with:\n```sh\nplanner run\n```\n",
    ],
)
def test_a_file_as_people_save_it_gives_the_same_plan(text, save):
    assert read(save(text)).spec == SPEC


def test_json_may_have_comments_and_trailing_commas():
    assert read("// mine\n" + JSON.replace('there"', 'there", /* last */').replace('}}"', '}}",')).spec == SPEC


def test_json_copied_from_a_web_page_keeps_no_break_spaces_only_inside_text():
    assert read(JSON.replace(" ", "\xa0")).spec["goal"] == "Greet\xa0Zoë"


@pytest.mark.parametrize("text", ["no", "on", "2027-01-02", "1:30", "007", "+44", "0x1F", ".nan", "1e999", "1_000"])
def test_what_yaml_would_guess_at_stays_text(text):
    assert read(YAML.replace("hello, ] // there", text)).spec["steps"][0]["args"] == {"value": text}


def test_anchors_and_merges_work():
    text = "goal: g\nsteps:\n- &a {id: a, tool: value, args: {value: [1, -2.5, true, ~]}}\n- {<<: *a, id: b}"
    assert read(text).spec["steps"][1] == {"id": "b", "tool": "value", "args": {"value": [1, -2.5, True, None]}}


@pytest.mark.parametrize(
    ("source", "line", "says"),
    [
        (YAML.replace('"{{ hello }}"', "{{ hello }}"), 7, "Put quotes"),
        (YAML.replace('"{{ hello }}"', "{{ hello }} there"), 7, "Put quotes"),
        (YAML.replace("Greet", "Greet:"), 1, "holds a colon"),
        (YAML.replace("    tool", "\ttool"), 4, "not tabs"),
        (YAML.replace("goal: ", "goal:\xa0"), 1, "no-break space"),
        (YAML.replace("value: hello", "value:\xa0hello"), 6, "no-break space"),
        (YAML.replace("  ", "\xa0 "), 3, "no-break space"),
        (YAML.replace('"{{ hello }}"', "“{{ hello }}”"), 7, "curly quotes"),
        (YAML + "goal: again", 8, "twice, first on line 1"),
        (JSON.replace('"tool"', '"id"'), 6, "twice, first on line 5"),
        (JSON.replace('"value",', '"value"'), 7, "not valid JSON"),
        (JSON.replace('"value",', "NaN,"), 6, "not a number"),
        (YAML.replace("tool:", "tol:"), 4, "Did you mean tool"),
        (f"Title\n```yaml\n{YAML.replace('tool:', 'tol:')}```", 6, "no such field"),
        (f"{YAML}---\n{YAML}", 9, "one plan"),
        (YAML.replace("value\n", "!!python/name:os.system\n"), 4, "no tags"),
        (YAML.replace("there", "\x00"), 6, "control character"),
        (YAML.encode("cp1252"), 1, "UTF-8"),
        ("a: &a [*a]", 1, "no anchor"),
        (" \n", 1, "empty"),
        ("a: " + "[" * 500, 1, "at most 64 deep"),
        ("a: " + "[" * 10**6, 1, "nest"),
        ('{"a":' * 10**5, 1, "at most 64 deep"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)), 8, "aliases"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), 65, "64 deep"),
        ("goal: g\nsteps:\n" + "- a\n" * 5001, 5003, "at most 5,000 steps"),
        ("#" * 5_000_001, None, "at most 5 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_refused_with_its_line(source, line, says):
    problem = refusal(source)
    assert says in problem.message
    assert problem.line == line


values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.sampled_from(["1e3", "no", "<<", ".5", "~", "a\n```\nS1: @X\n", " a\n b ", "{{ a }}", "a\r\nb\x85"])
    | st.sampled_from(["“a”", "\xa0a", "a:\xa0b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text() | st.just("<<"), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150)
@given(values)
def test_a_plan_survives_export_and_import(value):
    spec = SPEC | {"output": value}
    for export in (to_yaml, to_json):
        assert json.dumps(read(export(spec)).spec) == json.dumps(spec)


def test_an_import_keeps_its_source_and_lines(namespace, approver):
    version = import_plan(namespace, YAML.encode(), by=approver).current
    assert (version.spec, version.source, version.source_format) == (SPEC, YAML, "yaml")
    assert version.source_lines == {"hello": 3}


def test_problems_of_meaning_have_lines_and_refuse_the_import(namespace, approver):
    text = YAML.replace("tool: value", "tool: valu").replace("{{ hello }}", "{{ helo }}")
    assert [(each.line, each.field) for each in validate_source(namespace, text)] == [(4, "tool"), (7, "output")]
    with pytest.raises(Invalid, match="line 4, step hello"):
        import_plan(namespace, text, by=approver)


def test_a_viewer_cannot_import(namespace, member):
    with pytest.raises(Forbidden):
        import_plan(namespace, YAML, by=member("vera", "viewer"))
