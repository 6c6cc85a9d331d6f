import re
from html import unescape

import pytest

from execution.models import Run, ScheduledPlan
from plans.models import Namespace
from plans.review import approve_plan, edit_plan
from tests.execution.schedules.conftest import SUM

FORM = {"cron": "30 6 * * 1", "timezone": "Europe/Paris", "missed": "skip", "overlap": "skip", "version": "1"}
ADMIN = "/admin/execution/scheduledplan"


def submit(client, url, **fields):
    state = re.search(r'name="state" value="(.*?)"', client.get(url).text)[1]
    return client.post(url, FORM | {"state": unescape(state)} | fields)


@pytest.fixture
def plan(approved, client, approver, clock):
    client.force_login(approver.user)
    return approved(SUM, inputs={"n": {"type": "integer", "maximum": 9}})


def test_a_plan_is_scheduled_with_its_inputs_and_the_page_says_when(client, plan):
    page = client.get(submit(client, f"/schedules/new/?plan={plan.pk}", **{"f.n": "7"}).url).text
    assert ScheduledPlan.objects.get().inputs == {"n": 7}
    assert "At 06:30 on Monday (Europe/Paris)" in page
    assert re.findall(r"Mon (\d+ \w+) 2030, 06:30 CET", page) == ["7 Jan", "14 Jan", "21 Jan", "28 Jan", "4 Feb"]
    assert "At 06:30 on Monday" in client.get("/schedules/?q=test").text


@pytest.mark.parametrize(
    "bad, says",
    [
        ({"cron": "61 6 * * 1"}, "Bad minute"),
        ({"timezone": "Europe/Pariss"}, "Did you mean Europe/Paris"),
        ({"f.n": "12"}, "maximum of 9"),
        ({"f.n": "twelve"}, "not a number"),
        ({"once": "yes", "at": "2020-01-01T09:00"}, "has passed"),
        ({"version": "0"}, "would now run version 1"),
    ],
)
def test_s2_the_form_refuses_nonsense_and_keeps_what_was_typed(client, plan, bad, says):
    reply = submit(client, f"/schedules/new/?plan={plan.pk}", **{"f.n": "7", "name": "Mine"} | bad)
    assert reply.status_code == 400 and says in reply.text and 'value="Mine"' in reply.text
    assert not ScheduledPlan.objects.exists()


def test_the_preview_reads_one_time_in_the_schedules_zone(client, plan):
    query = {"once": "yes", "at": "2030-07-01T09:00", "cron": "ignored", "timezone": "asia/tokyo"}
    assert "1 Jul 2030, 09:00 JST" in client.get("/schedules/preview/", query).text
    assert "five fields" in client.get("/schedules/preview/", query | {"once": ""}).text


def test_an_edited_plan_is_offered_and_taken_only_when_asked(client, plan, schedule, approver):
    url = schedule(plan=plan, inputs={"n": 1}).get_absolute_url()
    edit_plan(plan, 1, {"goal": "Next", "steps": [SUM]}, by=approver)
    approve_plan(plan, 2, by=approver)
    submit(client, f"{url}edit/", name="Kept")
    assert "still runs version 1" in client.get(url).text
    submit(client, f"{url}edit/?repin=1", version="2")
    assert ScheduledPlan.objects.values_list("version__number", "inputs").get() == (2, {})


def test_an_authors_goal_is_scheduled_for_review_whatever_the_browser_sends(client, member):
    client.force_login(member("author", "author").user)
    page = client.get(submit(client, "/schedules/new/", goal="<b>News</b>", unattended="on").url).text
    assert not ScheduledPlan.objects.get().unattended
    assert "&lt;b&gt;News" in page and "<b>" not in page


def test_s7_only_the_namespaces_authors_control_a_schedule(client, schedule, member, approver):
    url = schedule().get_absolute_url()
    verbs = ["disable", "enable", "run", "edit", "delete"]
    stranger = member("stranger", "admin", Namespace.objects.create(name="other"))
    for who, seen, status in (stranger, 404, 404), (member("viewer", "viewer"), 200, 403):
        client.force_login(who.user)
        assert client.get(url).status_code == seen
        assert {client.post(f"{url}{verb}/").status_code for verb in verbs} == {status}
    client.force_login(approver.user)
    assert client.get(f"{url}run/").status_code == 405
    assert "Disabled" in client.post(f"{url}disable/", follow=True).text
    assert client.post(f"{url}run/").url == Run.objects.get().get_absolute_url()
    assert str(Run.objects.get()) in client.get(url).text
    client.post(f"{url}delete/")
    assert (ScheduledPlan.objects.count(), Run.objects.count()) == (0, 1)


def test_s2_the_admin_saves_through_the_same_checks(client, plan, member, namespace):
    client.force_login((boss := member("boss", "admin")).user)
    form = FORM | {"namespace": namespace.pk, "plan": plan.pk, "inputs": '{"n": 1}', "enabled": "on"}
    assert "Bad hour" in client.post(f"{ADMIN}/add/", form | {"cron": "0 24 * * *"}).text
    assert "The input n is required" in client.post(f"{ADMIN}/add/", form | {"inputs": ""}).text
    client.post(f"{ADMIN}/add/", form)
    saved = ScheduledPlan.objects.get(created_by=boss.user, version=plan.current)
    assert "no time zone Mars" in client.post(f"{ADMIN}/{saved.pk}/change/", form | {"timezone": "Mars"}).text
    client.post(f"{ADMIN}/{saved.pk}/change/", form | {"cron": "@hourly"})
    assert f"{ScheduledPlan.objects.get().next_run_at:%H:%M}" == "01:00"
    assert "every hour" in client.get(f"{ADMIN}/?q=test").text
    client.post(f"{ADMIN}/{saved.pk}/delete/", {"post": "yes"})
    assert not ScheduledPlan.objects.exists()
