"""Opt in with `OPENAI_BASE_URL=… PLANNER_MODEL=… pytest -m real_model`; docs/models.md sets up a local one."""

import os

import pytest

from tests.live import Server


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_a_goal_goes_through_a_real_model_to_a_valid_plan_and_a_run(tmp_path):
    env = {name: value for name, value in os.environ.items() if name.startswith(("OPENAI_", "PLANNER_MODEL"))}
    assert env.get("OPENAI_BASE_URL"), "Set OPENAI_BASE_URL and PLANNER_MODEL."
    with Server(tmp_path, **env) as server:
        goal = "A box holds 12 eggs. How many eggs are in 7 boxes?"
        plan = server.post("plans/", goal=goal, tools=["calculate"])
        while plan["status"] == "drafting":
            plan = server.get(f"plans/{plan['id']}/", wait=60)
        assert (plan["status"], plan["errors"]) == ("draft", [])
        server.post(f"plans/{plan['id']}/approve/", version=plan["version"])
        run = server.settled(server.post(f"plans/{plan['id']}/runs/")["id"])
    assert run["status"] == "completed"
    assert isinstance(run["output"], int | float)  # Which number is for `planner eval` to judge.
