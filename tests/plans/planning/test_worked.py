import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plans.learning import like_plan
from plans.llm.prompts import prompt
from plans.models import Secret
from plans.planning.drafting import revise_plan
from plans.planning.worked import plan_of, solution_of
from plans.review import create_plan
from tests.execution.engine.steps import call
from tests.fakes.model import Reply
from tests.model_fixtures import finish_drafting

GOAL = "Omar has $50 and buys 3 books at $8 each. How much is left?"
FIRST = {"steps": [call("step1", "calculate", {"expression": "50 - 3"})], "output": "{{ step1 }}"}
SOLUTION = "The books cost 3*8=24 dollars.\nHe has 50-24=26 dollars left.\nThe answer is 26."


def sums(spec):
    return [step["args"]["expression"] for step in spec["steps"]]


@pytest.fixture
def small(settings, model):
    settings.PLANNER_MODEL_CONTEXT = 4096


@pytest.mark.parametrize(
    ("solution", "expected"),
    [
        (SOLUTION, ["3 * 8", "50 - {{ step1 }}"]),
        ("They cost 3*8=25. That leaves 50-25=25.", ["3 * 8", "50 - {{ step1 }}"]),
        (
            "It is $1,200 × 2 = $2,400.00, or 2400 ÷ 12 = 200 a month.\r\nThe answer is $200",
            ["1200 * 2", "{{ step1 }} / 12"],
        ),
        ("She sells a total of 90 x 20% = 18.", ["90 * 0.2"]),
        ("That is (4+06)*.5=10*.5=5.", ["(4 + 6) * 0.5"]),
        ("The share is 1/4*100=25%.", ["1 / 4 * 100"]),
        ("It falls to 3-5=-2. The answer is -2.", ["3 - 5"]),
        ("Hens: 40*2=80\nCows: 20*4=80\nAll: 80+80=160", ["40 * 2", "20 * 4", "{{ step2 }} + {{ step1 }}"]),
        ("A side is 2+3=5, so the area is 5*5=25.", ["2 + 3", "{{ step1 }} * {{ step1 }}"]),
    ],
)
def test_a_solution_spells_steps_that_use_earlier_results(solution, expected):
    spec = plan_of(solution)
    assert (sums(spec), spec["output"]) == (expected, f"{{{{ step{len(expected)} }}}}")


@pytest.mark.parametrize(
    "solution",
    [
        "The answer is 26.",
        "He has 50-24=26. The answer is 13.",
        "It is 3 boxes * 4+2=14.",
        "It is 3 times 4+2=14.",
        "It is 20% of 40+10=10.",
        "It is half of 40+10=25.",
        "It is 2^3+1=9.",
        "It is 1 1/2*4=6.",
        "It is 2,5*4=10.",
        "It is 1/2*1/3=1/6.",
        "It ends at 1:30+2=3:30.",
        "The share is 1/4=25%.",
        "Let y = 7. Then 7*2=14.",
        "It is 1234567890123456789*2=4.",
    ],
)
def test_arithmetic_that_was_only_partly_read_gives_no_plan(solution):
    assert plan_of(solution) is None


@given(st.lists(st.sampled_from([*"0123+-*/=().,%$ \nx…", "7*2=14", " so ", "The answer is "]), max_size=20))
def test_no_text_puts_anything_but_arithmetic_in_a_step(pieces):
    for expression in sums(plan_of("".join(pieces) + "\nIt is 1+1=2") or {"steps": []}):
        assert set(expression.replace("{{ step", "").replace(" }}", "")) <= set("0123456789+-*/(). ")


def test_each_example_in_the_prompt_is_read_whole_and_is_right():
    for example in yaml.safe_load(prompt("worked.yaml"))["examples"]:
        assert solution_of(plan_of(example["solution"])) == example["solution"]


def test_a_small_models_sums_are_drafted_again_as_a_worked_solution(small, drafted, model, namespace):
    Secret.objects.create(namespace=namespace, name="pin", value="hunter2-hunter2")
    plan = drafted(GOAL, FIRST, SOLUTION, context="Books are tax free. hunter2-hunter2")
    assert (plan.current.errors, plan.charges.count()) == ([], 2)
    assert plan.current.spec["steps"][1] == {
        "id": "step2",
        "description": "He has … dollars left.",
        "tool": "calculate",
        "args": {"expression": "50 - {{ step1 }}"},
        "on_failure": "replan",
    }
    asked = model.requests[1]
    assert (asked.last.endswith(GOAL), "tax free" in asked.last, "hunter2" in asked.text) == (True, True, False)


@pytest.mark.parametrize("second", ["I make it 26.", "It is (50-24=26.", "", Reply(status=400)])
def test_the_first_draft_stands_if_no_solution_can_be_used(small, drafted, model, second):
    plan = drafted(GOAL, FIRST, second)
    assert (plan.status, plan.current.errors, sums(plan.current.spec)) == ("draft", [], ["50 - 3"])


@pytest.mark.parametrize(
    "first",
    [
        {"steps": [call("root", "calculate", {"expression": "sqrt(2) + 1"})]},
        {"steps": [call("power", "calculate", {"expression": "2 ** 10"})]},
        {"steps": [call("twice", "calculate", {"expression": "{{ inputs.n }} * 2"})], "inputs": {"n": {}}},
        {"steps": [*FIRST["steps"], call("save", "write_file", {"path": "a.txt", "content": "{{ step1 }}"})]},
    ],
)
def test_a_plan_that_is_more_than_sums_takes_one_call(small, drafted, model, first):
    assert (drafted(GOAL, first).current.errors, len(model.requests)) == ([], 1)


def test_a_revision_is_not_worked_again(small, drafted, model, approver):
    plan = drafted(GOAL, FIRST, SOLUTION)
    model.say(FIRST)
    plan = finish_drafting(revise_plan(plan, 1, "Make it one step", by=approver))
    assert (sums(plan.current.spec), len(model.requests)) == (["50 - 3"], 3)


def test_liked_plans_are_shown_as_solutions_unless_they_fail(small, drafted, model, namespace, approver):
    for books, expression in (("2 books", "2 * 9"), ("no books", "1 / 0")):
        steps = [call("cost", "calculate", {"expression": expression}, description="The books cost")]
        spec = {"goal": f"Omar buys {books} at $9 each. How much is it?", "steps": steps}
        like_plan(create_plan(namespace, spec, by=approver), by=approver)
    drafted(GOAL, FIRST, SOLUTION)
    assert "The books cost 2*9=18\nThe answer is 18." in model.requests[1].text
    assert ("no books" in model.requests[0].text, "no books" in model.requests[1].text) == (True, False)
