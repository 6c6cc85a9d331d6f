from unittest.mock import patch

import pytest

from plans.format import validation
from plans.format.diff import same
from plans.review import create_plan
from tests.forms import signed_in, submit, values, words

SPEC = {
    "goal": "Add up",
    "inputs": {"price": {"type": "number", "default": 2.0, "minimum": 0}},
    "steps": [
        {"id": "a", "tool": "value", "args": {"value": {"zip": "007", "n": 1.0, "on": True, "text": "x\r\ny"}}},
        {"id": "b", "tool": "calculate", "args": {"expression": "{{ a.n }} + {{ inputs.price }}"}, "when": True},
        {"id": "c", "tool": "value", "args": {"value": "a and {{ b ?? a.n }} {{ 'a' }}"}, "needs": "a"},
    ],
    "output": "{{ a }}",
}


@pytest.fixture
def plan(namespace, approver):
    return create_plan(namespace, SPEC, by=approver)


@pytest.fixture
def ada(member):
    return signed_in(member("ada", "author"))


@pytest.fixture
def edit(plan, ada):
    """Open a form of the plan and submit it."""
    return lambda path, do="save", **typed: submit(ada, ada.get(f"/plans/{plan.pk}/{path}"), do, **typed)


def saved(plan):
    plan.refresh_from_db()
    return plan.current.spec


def test_saving_untouched_forms_changes_nothing(plan, edit):
    for path in ("steps/a/", "steps/b/", "steps/c/", "edit/", "yaml/"):
        assert edit(path).status_code == 302
    assert plan.versions.count() == 1


def test_a_save_changes_only_the_field_that_was_touched(plan, edit):
    edit("steps/a/", description="First")
    assert same(saved(plan), SPEC | {"steps": [SPEC["steps"][0] | {"description": "First"}, *SPEC["steps"][1:]]})


def test_a_new_id_is_carried_into_references_and_needs_but_not_into_text(plan, edit):
    edit("steps/a/", id="first")
    _, b, c = saved(plan)["steps"]
    assert b["args"]["expression"] == "{{ first.n }} + {{ inputs.price }}"
    assert (c["args"]["value"], c["needs"]) == ("a and {{ b ?? first.n }} {{ 'a' }}", ["first"])
    assert saved(plan)["output"] == "{{ first }}"


@pytest.mark.parametrize(("id", "message"), [("b", "is taken"), ("my step", "only letters"), ("", "Give the step")])
def test_a_bad_id_is_refused_in_place_even_when_forced(plan, edit, id, message):
    refused = edit("steps/a/", "force", id=id)
    assert refused.status_code == 400
    assert message in refused.context["form"].root.faults["f.id"][0]
    assert plan.versions.count() == 1


def test_errors_come_back_by_control_while_typing_and_nothing_is_saved(plan, edit):
    found = edit("steps/b/", "check", args__expression="{{ nope }} + 1", retries="many").json()
    assert list(found["faults"]) == ["f.retries"]
    found = edit("steps/b/", "check", args__expression="{{ nope }} + 1", needs=["c"]).json()
    assert "There is no step nope" in found["faults"]["f.args.expression"][0]
    assert "cycle" in str(found)
    assert plan.versions.count() == 1


def test_an_edit_that_breaks_the_plan_is_kept_only_when_asked(plan, ada, edit):
    refused = edit("steps/b/", args__expression="1 +")
    assert refused.status_code == 400
    assert "not valid Python" in words(refused)
    assert submit(ada, refused, "force").status_code == 302
    assert saved(plan)["steps"][1]["args"] == {"expression": "1 +"}
    assert plan.current.errors


def test_a_step_is_added_by_choosing_a_tool_and_filling_in_its_form(plan, ada, edit):
    chosen = edit("add/?after=c", "reshape", tool='"search"')
    assert submit(ada, chosen, args__query="{{ c }}", args__limit="2").status_code == 302
    assert saved(plan)["steps"][3] == {
        "id": "step_1",
        "needs": ["c"],
        "tool": "search",
        "args": {"query": "{{ c }}", "limit": 2},
    }


def test_another_tool_drops_the_saved_arguments_that_it_cannot_take_but_nothing_typed(ada, edit):
    other = edit("steps/b/", "reshape", tool='"read_file"')
    assert other.context["form"].root.value["args"] == {}
    back = submit(ada, other, "reshape", tool='"calculate"', args__path="typed.txt")
    assert back.context["form"].root.value["args"] == SPEC["steps"][1]["args"] | {"path": "typed.txt"}


def test_steps_move_into_a_group_and_out_again(plan, edit):
    assert edit("add/?as_group", id="loop", members=["c"], for_each="{{ a.list }}").status_code == 302
    assert [step["id"] for step in saved(plan)["steps"]] == ["a", "b", "loop"]
    edit("steps/b/", group='"loop"')
    edit("steps/loop/", description="Twice")
    assert [step["id"] for step in saved(plan)["steps"][1]["steps"]] == ["c", "b"]
    edit("steps/c/", "force", group="")
    assert [step["id"] for step in saved(plan)["steps"]] == ["a", "loop", "c"]


def test_removing_a_step_keeps_the_order_of_the_rest(namespace, approver, ada):
    steps = [
        {"id": id, "tool": "value", "args": {"value": 1}, "needs": list(needs)}
        for id, needs in zip("abc", ["", "a", "b"], strict=True)
    ]
    plan = create_plan(namespace, {"goal": "A chain", "steps": steps}, by=approver)
    ada.post(f"/plans/{plan.pk}/steps/b/remove/", {"version": 1})
    assert [(step["id"], step["needs"]) for step in saved(plan)["steps"]] == [("a", []), ("c", ["a"])]


def test_inputs_and_limits_are_edited_and_a_renamed_input_is_followed(plan, ada, edit):
    added = edit("edit/", "add:f.inputs", max_cost="0.5", **{"f.inputs.+0:key": "cost"})
    typed = submit(ada, added, "reshape", **{"f.inputs.+1:key": "count", "f.inputs.+1.type": '"integer"'})
    assert submit(ada, typed, **{"f.inputs.+1.default": "3"}).status_code == 302
    assert same(saved(plan)["inputs"], {"cost": SPEC["inputs"]["price"], "count": {"type": "integer", "default": 3}})
    assert saved(plan)["steps"][1]["args"]["expression"] == "{{ a.n }} + {{ inputs.cost }}"
    assert saved(plan)["max_cost"] == 0.5


def test_two_people_editing_different_things_both_keep_their_work(plan, ada, edit):
    mine = ada.get(f"/plans/{plan.pk}/steps/a/")
    edit("steps/a/", retries="2")
    edit("steps/b/", args__expression="{{ a.n }} * 2")
    assert submit(ada, mine, id="first", description="Mine").status_code == 302
    first, b, _ = saved(plan)["steps"]
    assert (first["id"], first["retries"], first["description"]) == ("first", 2, "Mine")
    assert b["args"]["expression"] == "{{ first.n }} * 2"


def test_a_true_conflict_shows_both_and_is_overruled_only_as_seen(plan, ada, edit):
    mine = ada.get(f"/plans/{plan.pk}/steps/a/")
    edit("steps/a/", description="Second thoughts", retries="2")
    refused = submit(ada, mine, description="My words")
    assert refused.status_code == 409
    assert "TheirsSecond thoughtsYoursMy words" in words(refused)
    edit("steps/a/", description="Third thoughts")
    refused = submit(ada, refused)
    assert "Third thoughts" in words(refused)
    assert submit(ada, refused).status_code == 302
    assert (saved(plan)["steps"][0]["description"], saved(plan)["steps"][0]["retries"]) == ("My words", 2)


def test_yaml_errors_name_the_line_and_a_stale_yaml_edit_merges(plan, ada, edit):
    page = ada.get(f"/plans/{plan.pk}/yaml/")
    text = values(page.content)["yaml"][0]
    refused = submit(ada, page, yaml=text + "max_cost: [\r\n")
    assert refused.status_code == 400
    assert "Line " in words(refused)
    assert values(refused.content)["yaml"] == [text + "max_cost: [\r\n"]
    edit("steps/b/", retries="1")
    submit(ada, refused, yaml=text + "max_cost: 2\r\n")
    assert (saved(plan)["max_cost"], saved(plan)["steps"][1]["retries"]) == (2, 1)


def test_the_picker_offers_only_what_a_step_can_use(plan, ada):
    offered = dict(ada.get(f"/plans/{plan.pk}/steps/b/").context["suggestions"])
    assert {"a", "inputs.price"} <= offered.keys()
    assert not {"b", "c"} & offered.keys()


def test_a_save_validates_the_plan_once(plan, edit):
    with patch.object(validation, "validate", wraps=validation.validate) as validate:
        edit("steps/a/", description="First")
    assert (validate.call_count, saved(plan)["steps"][0]["description"]) == (1, "First")
