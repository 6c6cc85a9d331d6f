import pytest

from execution.models import Run
from plans.format.diff import same
from plans.review import approve_plan, create_plan, edit_plan
from tests.forms import signed_in, submit, words

INPUTS = {
    "zip": {"type": "string"},
    "items": {"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": {"n": {"type": "number"}}, "default": [1.0]},
    "count": {"type": "integer", "minimum": 1, "default": 2},
}
STEP = {"id": "echo", "tool": "value", "args": {"value": "{{ inputs }}"}}


@pytest.fixture
def bob(approver):
    return signed_in(approver)


@pytest.fixture
def plan(approved):
    return approved(STEP, inputs=INPUTS)


def test_the_form_gives_each_input_its_declared_type(plan, bob):
    longer = submit(bob, bob.get(f"/plans/{plan.pk}/run/"), "add:f.items", zip="00123")
    started = submit(bob, longer, "rehearse", **{"f.items.1": "2.5"})
    run = Run.objects.get()
    assert started.url == run.get_absolute_url()
    assert same(run.inputs, {"zip": "00123", "items": [1.0, 2.5], "count": 2})
    assert run.rehearsal


def test_wrong_inputs_are_named_in_place_and_kept(plan, bob):
    refused = submit(bob, bob.get(f"/plans/{plan.pk}/run/"), "run", count="0")
    assert refused.status_code == 400
    assert refused.context["form"].faults.keys() == {"f.zip", "f.count"}
    assert refused.context["form"].parts["count"].text == "0"
    assert not Run.objects.exists()


@pytest.mark.parametrize("step", ["", "echo"])
def test_a_double_submit_makes_one_run(plan, bob, step):
    form = bob.get(f"/plans/{plan.pk}/run/?step={step}")
    assert submit(bob, form, "run", zip="1").url == submit(bob, form, "run", zip="1").url
    assert Run.objects.get().only_step == step


def test_the_same_form_with_other_inputs_is_another_run(plan, bob):
    form = bob.get(f"/plans/{plan.pk}/run/")
    assert submit(bob, form, "run", zip="1").url != submit(bob, form, "run", zip="2").url


def test_a4_a_form_from_before_an_edit_starts_nothing_and_keeps_what_was_typed(plan, bob, approver):
    form = bob.get(f"/plans/{plan.pk}/run/")
    edit_plan(plan, 1, plan.current.spec | {"max_cost": 5}, by=approver)
    refused = submit(bob, form, "run", zip="12345")
    assert (refused.status_code, refused.context["form"].parts["zip"].text) == (409, "12345")
    approve_plan(plan, 2, by=approver)
    refused = submit(bob, form, "run", zip="12345")
    assert (refused.status_code, Run.objects.count()) == (409, 0)
    assert "now at version 2" in words(refused)


def test_approve_and_run_starts_at_once_unless_there_are_inputs_to_give(namespace, approver, bob):
    for inputs in ({}, INPUTS):
        plan = create_plan(namespace, {"goal": "Echo", "steps": [STEP], "inputs": inputs}, by=approver)
        sent = bob.post(f"/plans/{plan.pk}/approve-and-run/", {"version": 1})
        assert sent.url == (f"/plans/{plan.pk}/run/" if inputs else plan.runs.get().get_absolute_url())
