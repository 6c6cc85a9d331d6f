import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.errors import Conflict
from plans.format.graph import Graph
from plans.format.ordering import needless_needs
from plans.format.spec import parse
from plans.optimising import optimise_plan
from plans.tools.registry import installed
from tests.execution.engine.steps import step

KINDS = {"read": {}, "write": {"tool": "post"}, "gate": {"approval": True}, "condition": {"when": "True"}}


def test_the_proposal_is_a_new_draft_in_which_reads_run_side_by_side(approved, approver):
    plan = approved(step("a"), step("b", needs=["a"]), step("c", value="{{ b }}"), step("w", "post", needs=["c"]))
    better = optimise_plan(plan, 1, by=approver)
    assert (better.status, better.current.number, better.current.origin) == ("draft", 2, "optimised")
    assert better.current.graph.needs == {"a": [], "b": [], "c": ["b"], "w": ["a", "c"]}
    assert optimise_plan(better, 2, by=approver).current.number == 2
    with pytest.raises(Conflict, match="not at version 1"):
        optimise_plan(better, 1, by=approver)


@given(
    st.lists(st.tuples(st.sampled_from(["read", "read", *KINDS]), st.sets(st.integers(0, 7))), min_size=2, max_size=8)
)
def test_nothing_moves_past_a_write_a_gate_or_a_condition(drawn):
    def graph(changes):
        return Graph(
            parse(
                {
                    "goal": "A test",
                    "steps": [each | {"needs": changes.get(each["id"], each["needs"])} for each in steps],
                }
            )
        )

    steps = [
        step(f"s{n}", needs=[f"s{m}" for m in sorted(needs) if m < n], **KINDS[kind])
        for n, (kind, needs) in enumerate(drawn)
    ]
    fixed = {f"s{n}" for n, (kind, _) in enumerate(drawn) if kind != "read"}
    before = graph({})
    after = graph(needless_needs(before, installed()))
    for name in before.steps:
        old, new = before.downstream(name), after.downstream(name)
        assert new <= old
        assert new >= (old if name in fixed else old & fixed)
