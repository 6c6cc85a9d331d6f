import pytest
from lxml import html

from execution.views.decisions import LISTED_CHARACTERS
from tests import tools
from tests.execution.engine.steps import asked, call, step
from tests.forms import signed_in, words


@pytest.fixture
def bob(approver):
    return signed_in(approver)


def decide(client, run, key, decision="approve", **fields):
    return client.post(asked(run)[key].get_absolute_url(), {"decision": decision, **fields})


def test_a_card_shows_the_exact_values_their_origin_and_hidden_characters(approved, finish, bob):
    run = finish(approved(step("web", "outside", value="pay\u202eevil"), step("send", "post", value="{{ web }}")))
    shown = words(bob.get("/approvals/"))
    assert r"pay\u202eevil" in shown and "derives from outside content" in shown
    assert bob.get("/pulse/").json()["waiting"] == "1"
    decide(bob, run, "send", "deny", comment="Not that")
    assert bob.get("/pulse/").json()["waiting"] == ""
    assert "Not that" in words(bob.get("/approvals/?show=decided"))


def test_a_value_too_long_for_the_list_is_decided_only_where_it_is_whole(approved, finish, bob):
    long = "x" * 2 * LISTED_CHARACTERS + "the end"
    run = finish(approved(step("send", "post", value=long, approval=True)))
    assert not html.fromstring(bob.get("/approvals/").content).find_class("decide")
    assert long in bob.get(asked(run)["send"].get_absolute_url()).text


def test_a6_only_the_word_approve_approves_and_a_late_decision_is_told(approved, finish, settle, bob, member):
    run = finish(approved(step("send", "post", approval=True)))
    url = asked(run)["send"].get_absolute_url()
    assert [decide(bob, run, "send", word).status_code for word in ("no", "", "yes", "done")] == [400] * 4
    decide(signed_in(member("amy", "approver")), run, "send", "deny")
    late = bob.post(url, {"decision": "approve"}, headers={"HX-Request": "true"})
    assert late.status_code == 409 and "already decided: deny by amy" in late.text
    assert (settle(run).status, tools.called()) == ("failed", [])


def test_answers_keep_their_types(approved, finish, settle, bob):
    run = finish(
        approved(
            call("sure", "ask", {"question": "Sure?", "kind": "yes_no"}),
            call("which", "ask", {"question": "Which?", "choices": ["7", 7]}),
            call("name", "ask", {"question": "Name?"}),
            call("count", "manual", {"instructions": "Count."}),
            output=["{{ sure }}", "{{ which }}", "{{ name }}", "{{ count }}"],
        )
    )
    assert decide(bob, run, "which", value="2").status_code == 400
    for key, typed in {"sure": "1", "which": "1", "name": "no", "count": "12\r\n13"}.items():
        assert decide(bob, run, key, value=typed).status_code == 302
    assert settle(run).output == [False, 7, "no", "12\n13"]


def test_only_the_ticked_gates_are_approved(approved, finish, settle, bob):
    run = finish(approved(step("send", "post", name="{{ item }}", for_each=["a", "b", "c"], approval=True)))
    assert bob.post("/approvals/decide/", {"decision": "approve"}).status_code == 400
    bob.post("/approvals/decide/", {"decision": "approve", "chosen": [asked(run)[f"send[{n}]"].pk for n in (0, 2)]})
    assert (list(asked(settle(run))), sorted(tools.called())) == (["send[1]"], ["a", "c"])


def test_a_budget_is_raised_from_its_card(approved, finish, settle, bob, model):
    model.otherwise = "thought"
    run = finish(approved(call("t", "llm", {"task": "Think"}), output="{{ t }}", max_cost=0.0000001))
    assert "below the present limit" in words(decide(bob, run, "t", max_cost="0"))
    decide(bob, run, "t", max_cost="1")
    assert settle(run).output == "thought"
