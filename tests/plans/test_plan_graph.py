from django.template import Context, Template
from lxml import html

from plans.format.footprint import StepFootprint
from plans.format.graph import Graph
from plans.format.spec import parse

STEPS = [
    {"id": "a", "tool": '"><script>', "description": "</title><script>"},
    {"id": "g", "for_each": [1], "needs": ["a"], "steps": [{"id": "inner", "tool": "send"}]},
]


def drawn(**options):
    template = Template("{% load plan_graph %}{% plan_graph graph " + " ".join(f"{k}={k}" for k in options) + " %}")
    markup = template.render(Context({"graph": Graph(parse({"goal": "Draw", "steps": STEPS})), **options}))
    return html.fromstring(markup).xpath("//svg")[0]


def test_each_step_says_its_status_by_icon_and_in_words():
    nodes = drawn(statuses={"a": "failed"}).xpath(".//a")
    assert [(node.get("data-step"), node.get("data-status")) for node in nodes] == [
        ("a", "failed"),
        ("g", "pending"),
        ("inner", "pending"),
    ]
    assert nodes[0].xpath(".//use/@href") == ["#pg-failed"]
    assert nodes[0].get("aria-label").endswith(": failed")


def test_gates_writes_loops_and_the_critical_path_are_marked():
    svg = drawn(footprint={"inner": StepFootprint(writes=True, gate="Why")}, critical=["a", "g"])
    assert svg.xpath(".//a/@aria-label")[1:] == ["g, group of 1, loops", "inner, send, waits for approval, writes"]
    assert svg.xpath(".//path[contains(@class, 'pg-critical')]")


def test_a_plans_text_stays_text_and_nothing_is_styled_inline():
    assert not drawn().xpath(".//script | .//*[@style]")
