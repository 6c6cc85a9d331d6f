import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from plans.learning import like_plan
from plans.models import Plan
from tests.fakes.model import Reply
from tests.forms import signed_in, words
from tests.model_fixtures import finish_drafting

STEPS = [{"id": "sum", "description": "Add them", "tool": "calculate", "args": {"expression": "2 + 3"}}]


@pytest.fixture
def bob(approver):
    return signed_in(approver)


@pytest.fixture
def ask(bob):
    """Post a form, let the worker do its part, and give the plan's page."""

    def post(url, **sent):
        assert bob.post(url, sent).status_code == 302
        return bob.get(finish_drafting(Plan.objects.latest("created_at")).get_absolute_url())

    return post


def test_an_empty_goal_is_named_and_the_rest_is_kept(bob, model):
    refused = bob.post("/plans/new/", {"goal": " ", "context": "Much typing", "tools": "search"})
    assert refused.status_code == 400
    assert "The goal is empty" in words(refused)
    assert "Much typing" in words(refused)
    assert 'value="search" checked' in refused.text


def test_p6_without_a_model_the_page_says_how_to_add_one_and_offers_examples(bob):
    page = bob.post("/plans/new/", {"goal": "Write a poem"}, follow=True)
    assert "Write a poem" in words(page)
    assert "OPENAI_API_KEY" in words(page)
    name = page.context["examples"][0].name
    assert "Approve version 1" in words(bob.post("/plans/new/", {"template": name}, follow=True))


def test_a_broken_upload_names_its_line_and_comes_back_in_the_box(bob):
    file = SimpleUploadedFile("plan.yaml", b"\xef\xbb\xbfgoal: Mine\r\nsteps:\r\n- id: a\r\n  tool: calculat\r\n")
    refused = bob.post("/plans/new/", {"source": "", "file": file})
    assert refused.status_code == 400
    assert "Line 4, step a, tool: There is no tool calculat. Did you mean calculate" in words(refused)
    assert refused.context["source"] == "goal: Mine\nsteps:\n- id: a\n  tool: calculat\n"
    assert not Plan.objects.exists()


def test_the_model_gets_the_context_and_tools_and_the_page_says_so(ask, model):
    model.say({"steps": STEPS})
    page = ask("/plans/new/", goal="Add two numbers", context="They are 2 and 3.", tools="calculate")
    assert "They are 2 and 3." in model.requests[0].text
    assert "ContextThey are 2 and 3. Onlycalculate" in words(page)


def test_p4_the_models_question_is_answered_on_the_page(ask, model):
    model.say({"question": "Which numbers?"}, {"steps": STEPS})
    page = ask("/plans/new/", goal="Add two numbers")
    assert "The model has a question Which numbers?" in words(page)
    page = ask(f"/plans/{page.context['plan'].pk}/answer/", answer="Two and three")
    assert "Add them" in words(page)


def test_a_failure_names_its_cause_and_can_be_tried_again(bob, ask, model):
    model.say(Reply("Incorrect API key", status=401), {"steps": STEPS})
    page = ask("/plans/new/", goal="Add two numbers", context="Small ones")
    url = page.context["plan"].get_absolute_url()
    assert "Incorrect API key" in words(page)
    assert "Small ones" in words(bob.get(f"/plans/new/?like={page.context['plan'].pk}"))
    assert "Add them" in words(ask(f"{url}redraft/"))


def test_a_revision_is_the_next_version(ask, model, approved):
    plan = approved(*STEPS)
    model.say({"steps": [STEPS[0] | {"args": {"expression": "2 + 4"}}]})
    text = words(ask(f"/plans/{plan.pk}/revise/", version=1, instruction="Make it four"))
    assert "2 + 4" in text
    assert "See what changed since the approved version 1" in text


def test_a_close_match_is_offered_before_and_named_after_drafting(bob, ask, model, approved, approver):
    liked = like_plan(approved(*STEPS, goal="Add the two invoice numbers"), by=approver)
    assert f"/plans/{liked.pk}/duplicate/" in bob.post("/plans/new/similar/", {"goal": liked.goal}).text
    assert not bob.post("/plans/new/similar/", {"goal": "Water the plants"}).text.strip()
    assert not model.requests
    model.say({"steps": STEPS})
    assert "ExampleAdd the two invoice numbers" in words(ask("/plans/new/", goal="Add the three invoice numbers"))


def test_the_catalogue_lists_and_searches_templates_and_tools(bob):
    assert "split-a-bill" in words(bob.get("/templates/"))
    text = words(bob.get("/templates/?show=tools&q=http+api"))
    assert "http_request" in text
    assert "urltext, required" in text
    assert "execute_code" not in text
