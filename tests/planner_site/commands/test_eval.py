import json
from contextlib import closing

import pytest

from execution.evaluation import agrees, read_items
from plans.errors import Invalid
from tests.execution.engine.steps import call
from tests.fakes.door import Door
from tests.fakes.model import FakeModel
from tests.live import Server


def sum_of(expression, id="sum"):
    return {"steps": [call(id, "calculate", {"expression": expression})], "output": f"{{{{ {id} }}}}"}


def test_eval_counts_valid_and_right_plans_and_runs_no_write(tmp_path):
    def write(name, *items):
        (tmp_path / name).write_text("".join(json.dumps(item) + "\r\n" for item in items), encoding="utf-8-sig")
        return name

    with FakeModel() as model, Door() as door, closing(Server(tmp_path, **model.env)) as server:
        goals = ["Add two apples to one", "Wrong", "Broken", "Write"]
        items = [{"question": goal, "gold": 3} for goal in goals] + [{"goal": "Plan", "plan": sum_of("4 + 4")}]
        examples = [{"goal": goal, "plan": sum_of("40 + 2")} for goal in (goals[0], "Add two apples to forty")]
        model.say(
            sum_of("1 + 2"), sum_of("2 + 2"), *["No"] * 3, {"steps": [door.step("w", "write")]}, sum_of("4 + 4", "b")
        )
        done = server.planner(
            "eval", write("items.jsonl", *items), "--examples", write("more.jsonl", *examples), "--json"
        )
        report = json.loads(done.stdout)
        counts = {"items": 5, "valid": 4, "ran": 2, "right": 2, "calls": 7, "tokens": 350, "examples": 1}
        assert {name: report[name] for name in counts} == counts
        assert report["cost"] == pytest.approx(7 * 0.000012)
        assert ("writes outside" in report["results"][3]["error"], door.counts()) == (True, {})
        assert ("Add two apples to forty" in model.requests[0].text, "5/5" in done.stderr) == (True, True)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"\n", "no items"),
        (b'{"goal": "Add", "gold": 1}\n{"goal"', "line 2"),
        (b'{"gold": 1}', "question or a goal"),
        (b'{"goal": "Add"}', "needs gold"),
        (b'{"goal": "%s", "gold": 1}' % (b"x" * 20_001), "line 1.*limit of 20,000"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_before_any_call(data, says):
    with pytest.raises(Invalid, match=f"(?i){says}"):
        read_items(data)


@pytest.mark.parametrize(
    ("output", "gold", "right"),
    [
        ("3 crates make $1,200.50.", 1200.5, True),
        (18.0000000001, "18", True),
        ("It is 118", 18, False),
        (True, 1, False),
        ("It was guido van Rossum.", "Guido van Rossum", True),
        ("Nobody knows", "no", False),
    ],
)
def test_when_an_answer_is_right(output, gold, right):
    assert agrees(output, gold) is right
