from itertools import combinations

from hypothesis import given, settings
from hypothesis import strategies as st

from plans.format.graph import Graph
from plans.format.layout import layout
from plans.format.spec import parse


def drawn(*steps):
    return layout(Graph(parse({"goal": "A goal", "steps": list(steps)})))


def step(id, *needs, **fields):
    return {"id": id, "needs": list(needs), **fields}


def lines(box):
    return {(line.source.names[0], line.target.names[0]) for line in box.lines}


def test_a_line_that_others_imply_is_left_out_unless_a_rollback_watches_it():
    assert lines(drawn(step("a"), step("b", "a"), step("c", "a", "b"))) == {("a", "b"), ("b", "c")}
    assert ("a", "c") in lines(drawn(step("a"), step("b", "a"), step("c", "a", "b", trigger="failure")))


def test_a_wide_fan_shares_one_frame_and_stays_narrow():
    fan = [f"s{number}" for number in range(1000)]
    whole = drawn(step("start"), *(step(name, "start") for name in fan), step("end", *fan))
    assert len(whole.lines) == 2
    assert whole.boxes[1].names == fan
    assert whole.width < 1000


def test_a_long_chain_and_a_draft_with_a_cycle_are_drawn():
    chain = [step(f"s{number}", f"s{number + 1}") for number in range(2000)]
    assert len(drawn(*chain).lines) == 1999
    assert len(drawn(step("a", "b"), step("b", "a"), step("c", "c", "missing")).boxes) == 3


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sets(st.integers(0, 30), max_size=3), st.booleans()), min_size=1, max_size=30))
def test_boxes_never_overlap_and_lines_run_downwards(shape):
    whole = drawn(
        *(
            step(f"s{n}", *(f"s{need % n}" for need in needs if n), steps=[step(f"in{n}")] if group else None)
            for n, (needs, group) in enumerate(shape)
        )
    )
    assert sorted(name for box in whole.boxes for name in box.names) == sorted(f"s{n}" for n in range(len(shape)))
    for a, b in combinations(whole.boxes, 2):
        assert a.x + a.width <= b.x or b.x + b.width <= a.x or a.y + a.height <= b.y or b.y + b.height <= a.y
    assert all(box.x >= 0 and box.x + box.width <= whole.width for box in whole.boxes)
    assert all(line.source.y + line.source.height < line.target.y for line in whole.lines)
