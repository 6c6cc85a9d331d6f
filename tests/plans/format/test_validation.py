import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.format.code import program
from plans.format.footprint import footprint
from plans.format.gates import danger
from plans.format.graph import Graph
from plans.format.previews import preview
from plans.format.references import BadReference, bind, escape, resolve, resolve_url
from plans.format.spec import parse
from plans.format.validation import check
from plans.tools.registry import installed
from tests.execution.engine.steps import call, step


def problems(*steps, **fields):
    return check({"goal": "g", "steps": list(steps), **fields}, installed())


@pytest.mark.parametrize(
    ("steps", "field", "says"),
    [
        ([step("a", needs=["ghost"])], "needs", "no step ghost"),
        ([step("a", value="{{ tota }}"), step("total")], "args.value", "Did you mean total"),
        ([call("a", "calculat", {})], "tool", "Did you mean calculate"),
        ([step("a", needs=["b"]), step("b", value="{{ a }}")], "needs", "cycle"),
        ([step("a", value="{{ a }}")], "needs", "cycle"),
        ([step("a"), {"id": "g", "steps": [step("a")]}], "id", "duplicate"),
        ([call("a", "calculate", {})], "args.expression", "needs the argument"),
        ([call("a", "probe", {"name": "n", "nmae": 1})], "args.nmae", "no argument"),
        ([call("a", "probe", {"name": ["x"]})], "args.name", "not of type 'string'"),
        ([step("b", for_each=[1]), step("a", name="{{ b }}")], "args.name", "is an array"),
        ([call("a", "probe", {"name": "n", "fail": "{{ b }} times"}), step("b")], "args.fail", "not of type"),
        ([step("a", value="{{ b + 1 }}"), step("b")], "args.value", "not a reference"),
        ([step("a", value="{{ item }}")], "args.value", "only inside a loop"),
        ([step("a", value="{{ inputs.x }}")], "args.value", "no input x"),
        ([step("a", value="{{ b }}"), {"id": "g", "steps": [step("b")]}], "args.value", "inside the group g"),
        ([step("a", when="if it rains")], "when", "not valid Python"),
        ([step("a", when="{{ secrets.key }}")], "when", "only in a tool's arguments"),
        ([step("a", trigger="failure")], "trigger", "needs a step"),
        ([{"id": "a", "steps": [step("b")], "until": "True"}], "max_iterations", "bound"),
        ([step("a", retrys=1)], "retrys", "Did you mean retries"),
        ([step("a", waive=True)], "waive", "no such field"),
        ([step("b"), call("a", "fetch_url", {"url": "{{ b }}/x"})], "args.url", "percent-encoded"),
    ],
)
def test_p1_a_fault_is_refused_with_its_step_and_field(steps, field, says):
    [problem] = problems(*steps)
    assert (problem.step, problem.field) == ("a", field)
    assert says in problem.message


def test_limits_are_named():
    assert "5,000 steps" in problems(*(step(f"s{n}") for n in range(5001)))[0].message
    nested = step("leaf")
    for depth in range(8):
        assert not problems(nested)
        nested = {"id": f"g{depth}", "steps": [nested]}
    assert "at most 8 deep" in problems(nested)[0].message
    assert problems(step("a"), max_parallel=257)[0].field == "max_parallel"


@given(st.text("{}ab\"' ?.[]0\\", max_size=14))
def test_any_text_can_be_escaped_and_none_breaks_the_parser(text):
    assert resolve(escape(text), {}) == text
    assert all(isinstance(problem.message, str) for problem in problems(step("s", value=text)))


def test_data_stays_a_value_in_code_and_urls():
    hostile = "') + __import__('os').getcwd() + ('"
    source, variables = program(bind("[{{ a }}, 'Dear {{ a }}', f'{1}{{ n }}']", {"a": hostile, "n": [1]}), "eval")
    assert eval(source, variables) == [hostile, f"Dear {hostile}", "1[1]"]
    assert resolve_url("http://h/{{ a }}/{{ b }}", {"a": "x/y?z", "b": ".."}) == "http://h/x%2Fy%3Fz/%2E%2E"
    assert resolve_url("{{ a }}", {"a": "http://h/?q=1"}) == "http://h/?q=1"
    with pytest.raises(BadReference):
        resolve("{{ a.b() }}", {})


@pytest.mark.parametrize(
    ("tool", "value", "dangerous"),
    [
        ("list_dropdown", "products", False),
        ("send", "Please reproduce the deleted form", False),
        ("dropTable", "", True),
        ("run", "x; drop  table users", True),
        ("run", ["rm", "-rf", "/tmp/x"], True),
        ("request", "DELETE", True),
        ("run", {"target": "db_production"}, True),
    ],
)
def test_a8_danger_goes_by_whole_words(tool, value, dangerous):
    assert bool(danger(tool, {"argument": value})) is dangerous


def test_the_footprint_names_hosts_writes_and_untrusted_arguments():
    fetch = call("page", "fetch_url", {"url": "https://Shop.example/{{ inputs.id }}"})
    steps = [fetch, call("next", "fetch_url", {"url": "{{ page }}"}), step("send", "post", value="{{ next }}")]
    found = footprint(Graph(parse({"goal": "g", "steps": steps, "inputs": {"id": {}}})), installed())
    assert (found["page"].reach, found["next"].reach) == ({("host", "shop.example")}, {("host", "*")})
    assert (found["send"].writes, found["send"].untrusted_args, found["page"].writes) == (True, ["value"], False)
    assert "untrusted" in found["send"].gate


def test_a_preview_is_short_and_says_what_it_cut():
    assert preview({"a": [1, "x"]}) == {"a": [1, "x"]}
    shown = str(preview({"rows": [{"text": "x" * 1000}] * 10_000}))
    assert (len(shown) < 700, "10,000 items" in shown) == (True, True)
