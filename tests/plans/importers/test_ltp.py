"""Reading and checking LTP. What compiled programs do when they run is in tests/execution/test_ltp_runs.py."""

import json

import pytest

from plans.errors import Invalid
from plans.format.problems import FormatError
from plans.importers import read_source
from plans.importers.ltp import describe
from plans.importing import import_plan
from plans.review import approve_plan
from plans.tools import Url
from plans.tools.contract import from_function
from plans.tools.registry import installed
from tests.conftest import SHARED


def post(to: list[str], code: str, copies: int = 1, url: Url = "") -> None:
    """Only its signature is used."""


def read(text):
    return read_source(text, installed() | {"post": from_function(post, "post")}, "ltp")


def args_of(call):
    return read(f"S0: @VALUE (1) > $x\nS1: {call}\nS2: @RESPOND (done)").spec["steps"][1].get("args", {})


def error_of(text):
    with pytest.raises(FormatError) as caught:
        read(text)
    return caught.value.problems[0]


@pytest.mark.shared
def test_the_sample_programs_read_as_the_reference_parser_reads_them():
    expected = json.loads((SHARED / "ltp/expected.json").read_text())
    assert len(expected) == 16
    for name, wanted in expected.items():
        found = describe((SHARED / "ltp" / name).read_bytes())
        assert (found["valid"], found["step_count"]) == (wanted["valid"], wanted["step_count"]), name
        for ours, theirs in (("id", "step_ids"), ("tool", "tools"), ("output_var", "output_vars")):
            assert [step[ours] for step in found["steps"]] == wanted[theirs], name
        kinds = [{(error.get("step"), error["kind"]) for error in each["errors"]} for each in (found, wanted)]
        assert kinds[0] == kinds[1], name


@pytest.mark.parametrize(
    ("call", "args"),
    [
        ("@X", {}),
        ('@X "no brackets" > $y ON_FAIL RETRY(1)', {"input": "no brackets"}),
        ("@X two words, 3", {"message": "two words", "data1": 3}),
        ("@X (it's Ann's (really), b=-1.5,)", {"input": "it's Ann's (really)", "b": -1.5}),
        ("@X (https://a.example/?q=1&r=2#top)", {"input": "https://a.example/?q=1&r=2#top"}),
        ("""@X (a='5" nail', b="12", c=true)""", {"a": '5" nail', "b": "12", "c": True}),
        ("""@X (a=[$x, 'b, c'], b={"k": "$x!"})""", {"a": ["{{ S0 }}", "b, c"], "b": {"k": "{{ S0 }}!"}}),
        ('@X ("$5, $x.a.0 at $x:8080")', {"input": "$5, {{ S0.a[0] }} at {{ S0 }}:8080"}),
        ('@X ("{{ secrets.key }}")', {"input": '{{ "{{" }} secrets.key }}'}),
        ('@Post (ann, 007, copies="2")', {"to": ["ann"], "code": "007", "copies": 2}),
        ("@POST (input=[a, b], code=$x)", {"to": ["a", "b"], "code": '{{ S0 }}{{ "" }}'}),
    ],
)
def test_arguments(call, args):
    assert args_of(call) == args


def test_a_url_that_starts_with_a_variable_is_built_first():
    source = read('@VALUE ("https://a.example") > $base\n@POST (a, b, url="$base/x")\n@RESPOND (ok)')
    assert not source.problems
    assert source.spec["steps"][1]["args"] == {"value": "{{ line_1 }}/x"}


@pytest.mark.parametrize(
    ("line", "column", "says"),
    [
        ("S2: hello", 5, "expected"),
        ("S2: @X (a", 10, "found the end of the line"),
        ('S2: @X ("a)', 9, "never closed"),
        ('S2: @X ("say \\"hi\\"")', 16, "backslash"),
        ("S2: @X (“a, b”)", 1, "Curly quotes"),
        ("S2: ?IF ($x == “a”) THEN @X", 1, "Curly quotes"),
        ("S2: @X > y", 10, "a $variable"),
        ("S2: ?IF ($x == 1) @X", 19, "THEN"),
        ("S2: ?IF ($x == 1 AND $x == 2) THEN @X", 10, "one comparison"),
        ("S2: ?IF ($x > many) THEN @X", 1, "compares numbers"),
        ("S2: @X > $y:date", 1, "no cast date"),
        ("S2: @X ON_FAIL RETRY(101)", 1, "0 to 100"),
        ("S2: @X (a=1, a=2)", 1, "twice"),
        ("S2: @X ($xx)", 1, "Did you mean $x?"),
        ("S2: @EXEC_CODE ($x)", 1, "never run as code"),
        ("S2: @EXEC_CODE (ls, language=bash)", 1, "only Python"),
        ("S2: @LLM_EXTRACT ($x, taget=year)", 1, "It takes input, target"),
        ("S2: ?FOREACH ($a IN $x) THEN GOTO S9", 1, "body of a loop"),
        ("@PARALLEL {", 1, "closing brace"),
    ],
)
def test_an_error_has_its_line_and_column(line, column, says):
    error = error_of(f"Prose.\nPLAN_START\nS1: @X > $x\n{line}\nS9: @RESPOND (ok)\nPLAN_END")
    assert says in error.message
    assert (error.line, error.column) == (4, column)


@pytest.mark.parametrize(
    ("text", "kind", "line"),
    [
        ("@PARALLEL {\n@X > $a\n@X ($a)\n}", "parallel_dependency", 3),
        ("@X ON_FAIL GOTO S2\n@PARALLEL {\nS1: @X\nS2: @X\n}", "unstructured_jump", 1),
        ("@X ON_FAIL GOTO S2\nS1: @X\nS2: @X ON_FAIL GOTO S1", "unstructured_jump", 1),
        ("S1: @X ON_FAIL GOTO S1", "self_goto", 1),
        ("@X\n" * 5001, "too_large", 5001),
        ("@X ON_FAIL GOTO S1\n" * 60 + "S1: @X", "too_large", 52),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_program_that_cannot_be_a_plan_is_refused(text, kind, line):
    error = error_of(f"{text}\n@RESPOND (ok)")
    assert (error.kind, error.line) == (kind, line)


def test_the_short_form_compiles_like_the_full_form():
    short = """
        search tide times today > hits ON_FAIL retry 2
        extract hits "the heights" > heights:list
        foreach $h $heights: ?if h > 4: post ann "High: $h" > sent
        ?if sent empty : terminate "Calm"
        write out.txt sent ON_FAIL goto S6
        respond Told sent
    """
    full = """
        S1: @WEB_SEARCH (tide times today) > $hits ON_FAIL RETRY(2)
        S2: @LLM_EXTRACT ($hits, target="the heights") > $heights:list
        S3: ?FOREACH ($h IN $heights) THEN ?IF ($h > 4) THEN @POST (to=ann, code="High: $h") > $sent
        S4: ?IF (IS_EMPTY($sent)) THEN TERMINATE ("Calm")
        S5: @WRITE_FILE (path=out.txt, content=$sent) ON_FAIL GOTO S6
        S6: @RESPOND (Told, $sent)
    """
    sources = [read_source(text, installed() | {"post": from_function(post, "post")}) for text in (short, full)]
    steps = [[step | {"description": ""} for step in source.spec["steps"]] for source in sources]
    assert steps[0] == steps[1]
    assert sources[0].lines == sources[1].lines


def test_a_program_is_recognised_however_it_was_saved():
    text = '# Goal: Say hello\nS1: @VALUE ("one\ngoal: two") > $x\nS2: @RESPOND ($x)\n'
    clean = read_source(text, installed())
    assert (clean.format, clean.spec["goal"], clean.lines) == ("ltp", "Say hello", {"S1": 2, "S2": 4})
    for saved in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        f"Sure:\n```ltp\n{text}```",
        f"goal: hi\nPLAN_START\n{text}",
    ):
        assert read_source(saved, installed()).spec == clean.spec


def test_a_tool_that_we_lack_gives_a_draft_that_cannot_be_approved(namespace, approver):
    plan = import_plan(namespace, "S1: @SHELL_EXEC (ls) > $out\nS2: @RESPOND ($out)", by=approver)
    assert [(error["step"], error["field"]) for error in plan.current.errors] == [("S1", "tool")]
    assert (plan.current.source_format, plan.current.source_lines) == ("ltp", {"S1": 1, "S2": 2})
    with pytest.raises(Invalid, match="no tool shell_exec"):
        approve_plan(plan, 1, by=approver)


def test_a_wrong_argument_refuses_the_import(namespace, approver):
    with pytest.raises(Invalid, match=r"line 2, step S1, args\.path"):
        import_plan(namespace, "\nS1: @READ_FILE (paht=a) > $out\nS2: @RESPOND ($out)", by=approver)


def test_a_dry_run_with_tools_checks_the_calls_and_gives_the_plan():
    text = "S1: @NO_SUCH (1) > $x\nS2: @RESPOND ($x)"
    assert describe(text)["valid"]
    found = describe(text, installed())
    assert (found["valid"], found["errors"][0]["line"], found["variables"]) == (False, 1, ["$x"])
    assert [step["tool"] for step in found["spec"]["steps"]] == ["no_such", "finish"]
