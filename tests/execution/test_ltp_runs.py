"""Compiled LTP programs on the real engine."""

import re
from io import BytesIO
from threading import Barrier, Event
from typing import Any

import pytest

from plans.errors import Invalid
from plans.files import upload
from plans.importing import import_plan
from plans.review import approve_plan
from plans.tools import Effect
from plans.tools.contract import from_function
from plans.tools.registry import installed
from tests import tools
from tests.calling import open_run_file
from tests.conftest import SHARED
from tests.execution import ltp_reference as reference
from tests.fakes.web import Site
from tests.live import Server


@pytest.fixture
def supply(monkeypatch):
    """Add tools for this test, by name."""

    def add(**functions):
        for name, function in functions.items():
            monkeypatch.setitem(installed(), name, from_function(function, name, effect=Effect.READ))

    return add


@pytest.fixture
def run(namespace, approver, finish, monkeypatch):
    monkeypatch.setattr("execution.rules.calls.back_off", lambda failures: 0)
    return lambda text: finish(approve_plan(import_plan(namespace, text, by=approver), 1, by=approver))


def compare_with_reference(seeds, run, supply):
    """Gives how many of these seeds made a program that is valid and ends."""
    compared = 0
    for seed in seeds:
        units, expected, actual = reference.program(seed), reference.World(seed), reference.World(seed)
        supply(act=actual.call)
        try:
            ending = reference.interpret(units, expected)
            ended = run(text := reference.text_of(units))
        except reference.Endless:
            continue
        except Invalid as refusal:
            assert {each.kind for each in refusal.problems} <= {"unstructured_jump", "unreachable_steps"}
            continue
        made = [reference.in_order(world.calls, units) for world in (actual, expected)]
        assert (ended.status, ended.output, made[0]) == (*ending, made[1]), f"seed {seed}\n{text}\n{ended.error}"
        compared += 1
    return compared


def test_programs_with_jumps_loops_and_failures_do_what_the_reference_does(run, supply):
    assert compare_with_reference(range(40), run, supply) > 12


@pytest.mark.services
def test_many_more_programs_do_what_the_reference_does(run, supply):
    assert compare_with_reference(range(40, 160), run, supply) > 40


def test_an_endless_goto_stops_at_its_bound(run):
    ended = run("S1: @PROBE (again) > $x\nS2: ?IF ($x) THEN GOTO S1\nS3: @RESPOND (never)")
    assert (ended.status, len(tools.calls)) == ("failed", 100)
    assert "max_iterations" in ended.error


def test_a_field_that_a_new_value_lacks_is_not_read_from_the_old_one(run):
    ended = run(
        """@VALUE ({"next": "page 2"}) > $page
        ?IF ($page.next) THEN @VALUE ({}) > $page
        ?IF ($page.next) THEN TERMINATE ("stale")
        @RESPOND ($page)"""
    )
    assert ended.output == "{}"


def test_a_field_of_an_unset_variable_fails_its_step(run):
    ended = run("@VALUE (0) > $n\n?IF ($n > 1) THEN @VALUE (1) > $x\n@PROBE ($x.name)\n@RESPOND (ok)")
    assert (ended.status, tools.calls) == ("failed", [])
    assert ".name is missing" in ended.error


def test_on_fail_terminate_fails_the_run_with_its_message(run):
    ended = run('@VALUE (7) > $n\n@PROBE (a, fail=1) ON_FAIL TERMINATE ("No luck with $n")\n@PROBE (b)\n@RESPOND (ok)')
    assert (ended.status, tools.called()) == ("failed", ["a"])
    assert "No luck with 7" in ended.error


def test_a_program_that_reaches_no_ending_calls_no_model(run, model):
    ended = run("@VALUE (0) > $n\n?IF ($n > 1) THEN @RESPOND (big)")
    assert (ended.status, ended.output, model.requests) == ("completed", None, [])


def test_code_yields_what_it_prints_and_variables_are_never_pasted(run):
    ended = run(
        """@VALUE ("'); 1/0 #") > $name
        @EXEC_CODE (code="result = len($name)\nprint('Hi $name', result)") > $said
        @RESPOND ($said)"""
    )
    assert ended.output == "Hi '); 1/0 # 9"


@pytest.mark.services
def test_a_run_killed_inside_a_loop_resumes_at_that_iteration(tmp_path):
    arrived, released = Event(), Event()

    def count(request):
        if request.body == b"2" and not arrived.is_set():
            arrived.set()
            released.wait(60)
        return str(int(request.body) + 1)

    site = Site({"/": count})
    source = f"""
        S1: @VALUE (0) > $n
        S2: @KNOCK_READ (url="{site.url}/", note=$n) > $n:int
        S3: ?IF ($n < 5) THEN GOTO S2
        S4: @RESPOND ("Reached", $n)
    """
    with Server(tmp_path) as server:
        plan = server.post("plans/", source=source)["id"]
        server.post(f"plans/{plan}/approve/", version=1)
        started = server.post(f"plans/{plan}/runs/")["id"]
        assert arrived.wait(60)
        server.kill()
        released.set()
        server.start()
        assert server.settled(started)["output"] == "Reached 5"
    site.close()
    assert [int(request.body) for request in site.requests] == [0, 1, 2, 2, 3, 4]


@pytest.mark.shared
class TestSamples:
    @pytest.fixture
    def sample(self, run):
        def go(number, change=str):
            return run(change(next((SHARED / "ltp").glob(f"{number:02}_*")).read_text()))

        return go

    @pytest.fixture
    def notes(self, supply):
        noted = []

        def log_note(text: str) -> str:
            noted.append(text)
            return text

        supply(log_note=log_note)
        return noted

    def test_research_and_calculate(self, sample, model, wikipedia):
        wikipedia.articles["Eddystone Lighthouse"] = "The Eddystone lighthouse was first lit in 1698."
        model.say(lambda request: re.search(r"lit in (\d+)", request.text)[1])
        assert sample(1).output == "Years of service by 2000: 302"

    def test_conditions(self, sample, supply, notes):
        house = '{"mode": " NIGHT", "air": {"celsius": 21}, "humidity": "85%", "alerts": ["vent stuck"]}'
        supply(greenhouse_status=lambda: house)
        assert (sample(2).output, notes) == ("Air is at 21 degrees", ["eq", "ne", "gt", "ge", "has", "full"])
        house, notes[:] = '{"mode": "Day", "air": {"celsius": -3}, "humidity": 20}', []
        assert (sample(2).output, notes) == ("All quiet", ["lt", "le"])
        house = "{}"
        assert sample(2).output == "The sensor returned nothing"

    def test_foreach(self, sample, supply, model):
        loans, reminded = [{"title": "Emma", "late": 20, "member": 7}, {"title": "Atlas", "late": 3, "member": 8}], []
        supply(list_loans=lambda branch: loans, send_reminder=lambda member: reminded.append(member))
        model.otherwise = lambda request: "fiction" if "Emma" in request.text else "reference"
        assert (sample(3).output, reminded) == ("Shelf: fiction\nShelf: reference", [7])

    def test_parallel(self, sample, site, model, notes, settings):
        together = Barrier(2, timeout=30)

        def page(request):
            together.wait()
            return "A storm." if "south" in request.path else "Flat calm."

        tides = site({"/north": page, "/south": page})
        settings.PLANNER_PRIVATE_HOSTS = ["127.0.0.1"]
        model.otherwise = lambda request: "north" if "calmer" in request.text else "brief"
        ended = sample(4, lambda text: text.replace("https://tides.example", tides.url))
        assert (ended.output, notes, len(model.requests)) == ("north", ["storm warning"], 3)

    @pytest.mark.parametrize(
        ("broken", "status", "says"),
        [
            (["build", "build", "push"], "completed", "Released push"),
            (["switch"], "completed", "Release undone: restore"),
            (["test"], "failed", "nothing was released"),
            (["switch", "restore"], "failed", "restore broke"),
            (["push", "push"], "failed", "push broke"),
        ],
    )
    def test_on_fail(self, sample, supply, broken, status, says):
        def fake(name):
            return lambda **args: tools._work(name, fail=broken.count(name))

        supply(build_image=fake("build"), push_image=fake("push"), run_tests=fake("test"))
        supply(switch_traffic=fake("switch"), restore_previous=fake("restore"))
        ended = sample(5)
        assert ended.status == status
        assert says in (ended.output or ended.error)
        assert ("restore" in tools.called()) == ("switch" in broken)

    def test_goto_loop(self, sample, supply, notes):
        readings = iter(["300", "90.5", "40"])
        supply(kiln_temperature=lambda: next(readings))
        assert (sample(6).output, notes) == ("Cool enough to open at 40.0", ["still at 300.0", "still at 90.5"])

    def test_replan_and_terminate(self, sample, supply, model):
        supply(ferry_status=lambda route: "On Time")
        assert sample(7).output == "No change is needed"
        supply(ferry_status=lambda route: "Cancelled")
        model.say({"steps": [{"id": "bus", "tool": "value", "args": {"value": "By bus"}}], "output": "{{ bus }}"})
        assert sample(7).output == "By bus"
        assert "The crossing is off: Cancelled." in model.requests[0].text

    def test_casts_and_fields(self, sample, supply):
        supply(echo_value=lambda value: value)
        assert sample(8).output == '12 crates at 3.5 from Ledbury true ["plum", "pear"] plain'

    def test_model_operations(self, sample, model):
        model.say(
            {"answer": "long queues"}, {"value": True}, "notice", "critique", "merged", "plainer", "plain", "plaen"
        )
        assert sample(9).output == "plain plaen"
        assert [word in model.requests[n].text for n, word in ((4, "critique"), (6, "plainer"))] == [True, True]

    def test_standard_tools(self, sample, supply, namespace, approver):
        with pytest.raises(Invalid) as refusal:
            sample(10)
        assert [problem.step for problem in refusal.value.problems] == ["S9", "S10", "S11", "S12", "S13"]
        upload(namespace, "orders/spring.txt", BytesIO(b"seed order: leek"), by=approver)
        lacking = ("install_pkg", "shell_exec", "host_file_list", "host_file_read", "host_exec")
        supply(**dict.fromkeys(lacking, lambda **args: "Saturday"))
        ended = sample(10)
        assert ended.output == "Packets: 14 on Saturday"
        assert "Kale replaces leek" in str(next(step.output for step in ended.steps() if step.key == "S6"))
        with open_run_file(ended.pk, "orders/copy.txt") as copy:
            assert copy.read() == b"seed order: kale"

    def test_lexical(self, sample, supply, notes):
        made: dict[str, Any] = {}
        supply(label_maker=lambda **args: made.update(args))
        assert (sample(11).output, notes) == ("Total 12", ["no brackets"])
        assert list(made.values()) == ["a, b (c) > d", -2, 1.5, True, ["x", "y"], {"w": 2, "h": 3}]

    def test_no_markers(self, sample, wikipedia):
        assert sample(12).output == "No opening hours were found"
        wikipedia.articles["Lido"] = "Its opening hours are 7 to 7."
        assert "7 to 7" in sample(12).output
