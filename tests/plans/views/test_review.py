from decimal import Decimal

import pytest
from lxml import html

from plans.importing import import_plan
from plans.models import Event, Namespace, Plan, PlanTemplate
from plans.review import Origin, add_version, create_plan, edit_plan, make_current
from plans.views.plan_frame import STEPS_PER_PAGE
from tests.forms import signed_in, words

SPEC = {
    "goal": "Pass on the news",
    "steps": [
        {"id": "news", "tool": "fetch_url", "args": {"url": "https://news.example/today"}, "on_failure": "replan"},
        {
            "id": "post",
            "tool": "http_request",
            "args": {"url": "https://chat.example/hook", "method": "POST", "body": "{{ news }}"},
        },
    ],
}
PAGES = ["", "versions/", "yaml/", "export/yaml/", "export/json/", "export/mermaid/", "progress/"]
FORMS = ["edit/", "add/", "steps/news/", "run/"]
ACTIONS = [
    "approve/",
    "approve-and-run/",
    "reject/",
    "comment/",
    "revise/",
    "answer/",
    "redraft/",
    "optimise/",
    "like/",
]
ACTIONS += ["duplicate/", "keep/", "adopt/", "steps/news/remove/", "yaml/", *FORMS]


def value(id, **fields):
    return {"id": id, "tool": "value", "args": {"value": id}, **fields}


@pytest.fixture
def plan(namespace, member):
    return create_plan(namespace, SPEC, by=member("ada", "author"))


@pytest.fixture
def bob(approver):
    return signed_in(approver)


def fresh(plan):
    return Plan.objects.get(pk=plan.pk)


def test_the_summary_says_what_is_written_reached_gated_and_replanned(plan, bob):
    text = words(bob.get(plan.get_absolute_url()))
    assert "Writes 1 step post → chat.example http_request, with untrusted data" in text
    assert "2 hosts host chat.example host news.example" in text
    assert "Gates 1 approval post" in text
    assert "body{{ news }} Untrusted" in text
    assert "the model may replan up to 3 times. New steps wait for approval if" in text


def test_the_estimate_is_shown_and_its_worst_case_offered_as_the_cap(plan, bob, model):
    page = bob.get(plan.get_absolute_url())
    assert page.context["estimate"].likely.cost > 0
    assert "tokens of gpt-4o-mini" in words(page)
    assert f"Use the worst case, ${page.context['estimate'].suggested_cap}" in words(page)
    assert not model.requests


def test_approving_records_waivers_cap_and_comment(plan, bob):
    sent = {"version": 1, "waive": "post", "cap": "$0.25", "comment": "Fine by me"}
    text = words(bob.post(f"/plans/{plan.pk}/approve/", sent, follow=True))
    assert (fresh(plan).current.waivers, fresh(plan).current.cost_cap) == (["post"], Decimal("0.25"))
    assert "Gate waived" in text
    assert "Fine by me" in text


@pytest.mark.parametrize("cap", ["lots", "-1", "NaN"])
def test_a_bad_cap_approves_nothing_and_keeps_the_comment(plan, bob, cap):
    refused = bob.post(f"/plans/{plan.pk}/approve/", {"version": 1, "cap": cap, "comment": "Long thoughts"})
    assert (refused.status_code, fresh(plan).status) == (400, "draft")
    assert "Long thoughts" in words(refused)


@pytest.mark.parametrize("action", ["approve", "approve-and-run", "reject"])
def test_a4_a_form_from_before_an_edit_gets_409(plan, bob, approver, action):
    edit_plan(plan, 1, SPEC | {"max_cost": 5}, by=approver)
    refused = bob.post(f"/plans/{plan.pk}/{action}/", {"version": 1})
    assert (refused.status_code, fresh(plan).status, plan.runs.count()) == (409, "draft", 0)
    assert "now at version 2" in words(refused)


def test_a_rejection_shows_its_reason(plan, bob):
    page = bob.post(f"/plans/{plan.pk}/reject/", {"version": 1, "reason": "Wrong channel"}, follow=True)
    assert "approver rejected this version. Wrong channel" in words(page)


def test_an_author_is_not_offered_their_own_plan_where_another_must_approve(namespace, approver, bob):
    Namespace.objects.update(separate_approver=True)
    text = words(bob.get(create_plan(namespace, SPEC, by=approver).get_absolute_url()))
    assert "someone other than the author must approve" in text
    assert "Approve version" not in text


def test_a_viewer_sees_no_control_and_changes_nothing(plan, member, model):
    vic, events = signed_in(member("vic", "viewer")), Event.objects.count()
    for url in (*(f"/plans/{plan.pk}/{path}" for path in PAGES[:3]), "/templates/"):
        main = html.fromstring(vic.get(url).content).get_element_by_id("main")
        assert not main.xpath(".//form[@method='post'] | .//*[@data-open] | .//textarea")
        assert not [link for link in main.xpath(".//a/@href") if any(f"/{form}" in link for form in FORMS)]
    sent = {"version": 1, "number": 1, "text": "Hi", "instruction": "More", "name": "mine", "liked": "yes"}
    assert {vic.post(f"/plans/{plan.pk}/{path}", sent).status_code for path in ACTIONS} == {403}
    assert vic.post("/plans/new/", {"goal": "Mine"}).status_code == 403
    assert Event.objects.count() == events


def test_s7_no_page_opens_another_namespaces_plan(plan, member):
    eve = signed_in(member("eve", "admin", Namespace.objects.create(name="other")))
    assert {eve.get(f"/plans/{plan.pk}/{path}").status_code for path in [*PAGES, *FORMS, "source/"]} == {404}
    assert {eve.post(f"/plans/{plan.pk}/{path}", {"version": 1}).status_code for path in ACTIONS} == {404}
    assert eve.get(f"/plans/new/?like={plan.pk}").status_code == 404


def test_markup_in_a_plan_stays_text_and_hidden_characters_show(namespace, approver, bob):
    markup = '<img src="http://127.0.0.1:9/x">'
    step = {"id": "a", "description": markup, "tool": markup, "args": {markup: f"{markup}\u202e"}}
    plan = create_plan(namespace, {"goal": markup, "steps": [step]}, by=approver, lenient=True)
    bob.post(f"/plans/{plan.pk}/comment/", {"text": f"{markup} ![x](http://127.0.0.1:9/x)", "step": "a"})
    for path in ("", "versions/", "yaml/", "steps/a/", "edit/"):
        assert not html.fromstring(bob.get(f"/plans/{plan.pk}/{path}").content).xpath("//main//img")
    assert all(r"\u202e" in words(bob.get(f"/plans/{plan.pk}/{path}")) for path in ("", "versions/"))


@pytest.mark.parametrize(
    "steps",
    [
        [value("a", needs=["b"]), value("b", needs=["a"])],
        [value("a"), value("a"), {"id": "a", "steps": [value("a")]}],
        [value("a", when="{{ 1 + }}")],
        [{"id": "a", "tool": "http_request", "args": {"url": ["{{ secrets }}"], "method": 5}}],
        [{"id": "a", "steps": []}],
        [{"id": "a", "colour": "red"}, "text"],
    ],
)
def test_p2_any_broken_draft_can_be_read_and_edited(plan, bob, steps):
    make_current(plan, add_version(plan, {"goal": "Broken", "steps": steps}, origin=Origin.DRAFTED))
    text = words(bob.get(plan.get_absolute_url()))
    assert "to put right before this can be approved" in text
    assert "Approve version" not in text
    assert {bob.get(f"/plans/{plan.pk}/{path}").status_code for path in ("versions/", "yaml/")} == {200}
    assert bob.get(f"/plans/{plan.pk}/steps/a/").status_code == (409 if "text" in steps else 200)


def test_a_draft_whose_errors_have_gone_can_be_approved(plan, bob, approver):
    Namespace.objects.update(disabled_tools=["fetch_url"])
    assert edit_plan(fresh(plan), 1, SPEC, by=approver, lenient=True).current.errors
    Namespace.objects.update(disabled_tools=[])
    assert "Approve version 2" in words(bob.get(plan.get_absolute_url()))


def test_any_two_versions_compare_and_a_replanned_one_becomes_the_next_draft(plan, bob, approver):
    edit_plan(plan, 1, SPEC | {"max_cost": 5}, by=approver)
    replanned = SPEC | {"steps": [*SPEC["steps"], value("extra")]}
    add_version(plan, replanned, origin=Origin.REPLANNED, note="The feed moved.")
    assert "max_cost5" in words(bob.get(f"/plans/{plan.pk}/versions/"))
    text = words(bob.get(f"/plans/{plan.pk}/versions/?from=1&to=3"))
    assert "1 added 2 steps unchanged" in text
    assert "Make version 3 the next draft" in text
    assert bob.post(f"/plans/{plan.pk}/adopt/", {"number": 3, "version": 1}).status_code == 409
    bob.post(f"/plans/{plan.pk}/adopt/", {"number": 3, "version": 2})
    assert (fresh(plan).current.number, fresh(plan).current.spec, fresh(plan).status) == (4, replanned, "draft")
    assert bob.get(f"/plans/{plan.pk}/versions/?to=x").status_code == 404


def test_a_second_review_says_what_changed_and_how_much_further_it_goes(plan, bob, approver):
    bob.post(f"/plans/{plan.pk}/approve/", {"version": 1})
    news, post = SPEC["steps"]
    edit_plan(plan, 1, SPEC | {"steps": [news | {"retries": 1}, post]}, by=approver)
    text = words(bob.get(plan.get_absolute_url()))
    assert (text.count("Changed"), "goes further" in text) == (1, False)

    moved = post | {"args": {"url": "https://other.example/hook", "method": "POST", "body": "Hello"}}
    edit_plan(plan, 2, SPEC | {"steps": [news, moved]}, by=approver)
    for path in ("", "versions/?from=1"):
        page = bob.get(f"/plans/{plan.pk}/{path}")
        assert "further than version 1 Also reachesthe host other.example" in words(page)
        assert "New or redirected writespostNo longer gatedpost" in words(page)
    assert "<ins>https://<mark>other</mark>.example/hook</ins>" in page.text


def test_the_address_of_a_refused_form_leads_back_to_the_plan_and_decides_nothing(plan, bob):
    assert bob.get(f"/plans/{plan.pk}/approve/?version=1").url.startswith(plan.get_absolute_url() + "?")
    assert fresh(plan).status == "draft"


def test_optimise_is_offered_when_it_helps_and_shows_what_it_changed(namespace, approver, bob):
    plan = create_plan(namespace, {"goal": "Two", "steps": [value("a"), value("b", needs=["a"])]}, by=approver)
    assert "b could start sooner" in words(bob.get(plan.get_absolute_url()))
    assert 'needs["a"]' in words(bob.post(f"/plans/{plan.pk}/optimise/", {"version": 1}, follow=True))
    assert "Optimise" not in words(bob.get(plan.get_absolute_url()))


def test_like_duplicate_keep_and_export(plan, bob, namespace, approver):
    url = plan.get_absolute_url()
    bob.post(f"{url}like/", {"liked": "yes"})
    assert plan.likes.count() == 1
    copy = bob.post(f"{url}duplicate/", follow=True).context["plan"]
    assert (copy != plan, copy.current.spec) == (True, SPEC)
    bob.post(f"{url}keep/", {"name": "news"})
    assert PlanTemplate.objects.get(name="news").spec == SPEC
    assert "already a template news" in words(bob.post(f"{url}keep/", {"name": "news"}))
    for format in ("yaml", "json"):
        file = bob.get(f"{url}export/{format}/")
        assert file["Content-Disposition"] == f'attachment; filename="pass-on-the-news-v1.{format}"'
        assert import_plan(namespace, file.content, by=approver).current.spec == SPEC
    assert b"flowchart" in bob.get(f"{url}export/mermaid/").content


def test_an_imported_step_links_to_its_line(namespace, approver, bob):
    plan = import_plan(namespace, "goal: One\n# Why\nsteps:\n- {id: a, tool: value, args: {value: 1}}\n", by=approver)
    assert f'href="/plans/{plan.pk}/source/#line-4"' in bob.get(plan.get_absolute_url()).text
    line = html.fromstring(bob.get(f"/plans/{plan.pk}/source/").content).get_element_by_id("line-4")
    assert line.text_content().startswith("- {id: a")


def test_a_long_plan_is_paged_with_no_more_queries_and_a_node_leads_to_its_page(
    plan, namespace, approver, bob, django_assert_max_num_queries
):
    long = create_plan(namespace, {"goal": "Long", "steps": [value(f"s{n}") for n in range(250)]}, by=approver)
    with django_assert_max_num_queries(25):
        page = bob.get(long.get_absolute_url())
    assert (page.text.count('class="step '), page.text.count("data-step=")) == (STEPS_PER_PAGE, STEPS_PER_PAGE)
    assert bob.get(f"/plans/{long.pk}/?whole=1").text.count("data-step=") == 250
    assert bob.get(f"/plans/{long.pk}/versions/?page=3").text.count("diff-added") == 1 + 50
    assert 'pg-current" href="/plans/' in bob.get(f"/plans/{long.pk}/steps/s249/").text
    assert bob.get(f"/plans/{long.pk}/?at=s249").url == f"/plans/{long.pk}/?page=3#step-s249"


def test_a_loop_over_a_list_of_any_length_is_given_no_worst_time(approved, bob):
    loop = {"id": "each", "tool": "value", "args": {"value": 1}, "for_each": "{{ inputs.names }}"}
    plan = approved(loop, inputs={"names": {"type": "array", "default": [1, 2]}})
    worst = "At worst $0.00 with every retry and timeout and the longest loops. The time depends on the list's length."
    assert worst in words(bob.get(plan.get_absolute_url()))
