import pytest

from plans.models import Plan
from tests.planner_site.callers import ECHO, Caller

SOURCE = """goal: Add
steps:
  - {id: one, tool: calculate, args: {expression: "1"}}
  - {id: two, tool: calculate, args: {expression: "2"}, needs: [one]}
"""


def test_a_plan_is_imported_inspected_and_approved_by_its_short_id(planner):
    made = planner("import", "-", "--json", piped=SOURCE).json
    id = made["id"][:8]
    [header, row] = planner("list").out.splitlines()
    assert (header.split()[0], row.split()) == ("ID", [id, "draft", "2", "-", "Add"])
    assert 'expression = "2"' in planner("status", id).out
    assert "s1 --> s2" in planner("diagram", id).out
    assert [line.split()[0] for line in planner("estimate", id).out.splitlines()] == ["STEP", "one", "two", "(all)"]
    assert planner("import", "-", "--json", piped=planner("export", id).out).json["spec"] == made["spec"]
    assert "Only an approved plan" in planner("execute", id, code=1).err
    assert "Stage 1: one, two" in planner("optimize", id).out
    planner("approve", id, "--if-version", 1, code=1)
    assert planner("approve", id, "--if-version", 2).out == "Version 2 of “Add” is approved.\n"
    assert planner("execute", id).out == "2\n"
    assert [each["id"] for each in planner("list", "--status", "completed", "--json").json] == [made["id"]]
    assert "newest 1" in planner("list", "--limit", 1).err
    assert planner("deny", Plan.objects.get(status="draft").pk, "--json").json["status"] == "rejected"


@pytest.mark.parametrize("name", ["status", "estimate", "optimize", "diagram", "export", "validate", "cancel"])
def test_json_is_all_that_is_printed_for_a_result_and_for_a_refusal(planner, approved, name):
    assert planner(name, approved(ECHO).pk.hex[:8], "--json").json
    assert "There is no plan" in planner(name, "0" * 32, "--json", code=1).json["errors"][0]["message"]


def test_p1_validate_locates_errors_and_saves_nothing(planner, tmp_path):
    (file := tmp_path / "plan.yaml").write_text(SOURCE)
    assert planner("validate", file).out == "The plan is valid.\n"
    file.write_text(SOURCE.replace("[one]", "[once]"))
    [issue] = planner("validate", file, "--json", code=1).json["issues"]
    assert (issue["step"], issue["field"], issue["line"]) == ("two", "needs", 4)
    assert "line 4, step two" in planner("validate", file, code=1).out
    assert not Plan.objects.exists()


def test_a_mistyped_file_name_is_not_sent_to_the_model(planner, model):
    assert "Can't read plna.yaml" in planner("run", "plna.yaml", "--yes", code=1).err
    assert model.requests == []


def test_p6_without_a_model_a_goal_is_kept_and_a_template_works(planner):
    assert "No model is set up" in planner("plan", "Do it", code=1).out
    assert "Do it" in planner("list", "--status", "failed").out
    assert "split-a-bill" in planner("templates").out
    assert planner("plan", "Lunch", "--template", "split-a-bill", "--json").json["goal"] == "Lunch"


@pytest.mark.parametrize("steps", [[ECHO | {"tool": "prob"}], [ECHO, ECHO], [ECHO | {"args": "x"}], [{"id": 5}, 7]])
def test_p2_a_draft_that_stays_bad_is_shown_with_its_errors_and_does_not_run(planner, model, steps):
    model.otherwise = {"steps": steps}
    assert "✗" in planner("run", "Echo", "--yes", code=1).out
    assert "✗" in planner("status", Plan.objects.get().pk).out


def test_adduser_makes_the_namespace_and_token_prints_a_token_alone(planner):
    assert planner("adduser", "ada", "--role", "author", "--namespace", "lab").out == "ada is author in lab.\n"
    assert planner("adduser", "ada", "--role", "approver", "-n", "lab", "--json").json["role"] == "approver"
    for flags in [], ["--can-approve"]:
        [token] = planner("token", "ada", *flags).out.splitlines()
        assert Caller().ok("GET", "me/", Authorization=f"Bearer {token}")["can_approve"] is bool(flags)
    assert planner("token", "nobody", code=1).out == ""
    assert "no namespace called nowhere" in planner("list", "-n", "nowhere", code=1).err


def test_config_gives_no_secret_away(planner, settings):
    settings.OPENAI_API_KEY, settings.OPENAI_BASE_URL = "hush", "http://me:hush@127.0.0.1:1/v1?key=hush"
    shown = planner("config", "--json")
    assert (shown.json["model_host"], shown.json["model_key_set"]) == ("127.0.0.1:1", True)
    assert "hush" not in shown.out + planner("config").out
