from copy import deepcopy

from hypothesis import given, settings
from hypothesis import strategies as st

from plans.format.diff import ABSENT, Change, diff, merge, same


def plan(*steps, **fields):
    return {"goal": "A goal", "steps": list(steps), **fields}


def step(id, **args):
    return {"id": id, "tool": "value", "args": args}


def test_a_diff_names_each_step_and_field_that_changed():
    before = plan(step("a", x=1), step("gone"), {"id": "g", "steps": [step("inner", x=1)]})
    after = plan(step("a", x=1), {"id": "g", "steps": [step("inner", x=2)]}, step("new"), max_cost=2)
    found = diff(before, after)
    assert [(each.id, each.kind) for each in found.steps] == [
        ("gone", "removed"),
        ("inner", "changed"),
        ("new", "added"),
    ]
    assert found.steps[1].changes == [Change("args.x", 1, 2)]
    assert found.plan == [Change("max_cost", ABSENT, 2)]
    assert found.unchanged == 2
    assert not diff(before, deepcopy(before))


def test_a_change_of_type_order_or_group_alone_shows():
    assert diff(plan(step("a", x=5)), plan(step("a", x="5"))).steps[0].changes[0].lines == [
        ("removed", "5"),
        ("added", '"5"'),
    ]
    assert diff(plan(step("a", x=1)), plan(step("a", x=True)))
    assert diff(plan(step("a"), step("b")), plan(step("b"), step("a"))).reordered
    moved = diff(plan(step("a"), {"id": "g", "steps": []}), plan({"id": "g", "steps": [step("a")]}))
    assert moved.steps[0].changes == [Change("group", ABSENT, "g")]


def test_long_text_shows_the_changed_line_in_its_context():
    old = "\n".join(map(str, range(50)))
    lines = Change("args.code", old, old.replace("25", "x")).lines
    assert [text for _, text in lines] == ["…", "23", "24", "25", "x", "26", "27"]


def test_edits_to_different_steps_and_fields_merge():
    base = plan(step("a", x=1, y=1), step("b"), step("c"))
    mine = plan(step("a", x=2, y=1), step("mine"), step("b"), step("c"), max_cost=1)
    theirs = plan(step("a", x=1, y=3), step("c"), step("theirs"))
    merged = merge(base, mine, theirs)
    assert merged.spec == plan(step("a", x=2, y=3), step("mine"), step("c"), step("theirs"), max_cost=1)
    assert not merged.clashes


def test_a_true_conflict_keeps_mine_and_reports_both():
    merged = merge(plan(step("a", x=1), step("b")), plan(step("a", x=2), step("b", y=1)), plan(step("a", x=3)))
    assert merged.spec == plan(step("a", x=2), step("b", y=1))
    assert [(clash.step, clash.field) for clash in merged.clashes] == [("a", "args.x"), ("b", "")]
    assert merged.clashes[0].sides == ["3", "2"]
    assert merged.clashes[1].sides[0] is None


def test_two_new_steps_with_one_id_clash():
    assert merge(plan(), plan(step("a", x=1)), plan(step("a", y=1))).clashes


plans = st.lists(
    st.builds(step, st.sampled_from("abcd"), x=st.sampled_from([0, 1, True, 1.0, "1", None, {"k": 1}])), max_size=4
).map(lambda steps: plan(*steps))


@settings(max_examples=50)
@given(plans, plans)
def test_an_edit_merged_with_no_edit_is_itself(base, edit):
    assert same(merge(base, edit, base).spec, edit)
    assert same(merge(base, base, edit).spec, edit)
    assert bool(diff(base, edit)) != same(base, edit)
