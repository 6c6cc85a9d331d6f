from plans.format.analysis import analyse
from plans.format.graph import Graph
from plans.format.mermaid import mermaid
from plans.format.spec import parse
from tests.execution.engine.steps import step


def graph(*steps):
    return Graph(parse({"goal": "A test", "steps": list(steps)}))


def test_the_critical_path_goes_by_time_and_not_by_length():
    diamond = graph(
        step("a"),
        step("b", needs=["a"]),
        step("c", needs=["b"]),
        step("slow", needs=["a"]),
        step("z", needs=["c", "slow"]),
    )
    found = analyse(diamond, {"slow": 8})
    assert found.groups == [["a"], ["b", "slow"], ["c"], ["z"]]
    assert (found.critical_path, found.seconds, found.serial_seconds) == (["a", "slow", "z"], 10, 12)
    assert [(each.step, each.reason) for each in found.bottlenecks] == [("slow", "It takes 80% of the expected time.")]


def test_the_same_call_is_a_duplicate_unless_something_comes_between():
    steps = [step("a", name="x"), step("b", name="x"), step("w", "post"), step("c", name="x", needs=["w"])]
    assert analyse(graph(*steps)).duplicates == [["a", "b"]]


def test_mermaid_keeps_text_as_text():
    text = mermaid(graph(step("end", description='"] --> <b>'), step("undo", needs=["end"], trigger="failure")))
    assert text.splitlines() == [
        "flowchart TD",
        '    s1["end: probe<br/>#34;#93; --#62; #60;b#62;"]',
        '    s2["undo: probe"]',
        "    s1 -. on failure .-> s2",
    ]
