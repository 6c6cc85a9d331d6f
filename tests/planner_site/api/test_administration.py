import time_machine

from tests.planner_site.callers import ECHO, Caller


def test_a_schedule_reads_a_time_without_an_offset_in_its_own_zone(caller, approved):
    plan = str(approved(ECHO).pk)
    once = caller.post("schedules/", plan=plan, at="2099-07-01T09:00", timezone="America/New_York")
    assert once["next_run_at"] == "2099-07-01T13:00:00+00:00"
    at = f"schedules/{once['id']}/"
    changed = caller.ok("PATCH", at, {"cron": "0 9 * * mon"})
    assert (changed["at"], len(changed["upcoming"])) == (None, 5)
    assert caller.ok("PATCH", at, {"enabled": False})["next_run_at"] is None
    assert caller.refused(400, "POST", "schedules/", {"plan": plan, "cron": "often"})[0]["field"] == "cron"
    assert (
        caller.get("schedules/preview/?cron=0+9+*+*+mon&timezone=America/New_York")["upcoming"] == changed["upcoming"]
    )
    started = caller.post(f"{at}run/")
    assert (caller.get(f"{at}history/")["results"], caller.get(f"runs/{started['run_id']}/")["plan_id"]) == (
        [started],
        plan,
    )
    caller.ok("DELETE", at)
    assert caller.get("schedules/") == {"results": [], "next": None}


def test_a_webhook_is_tested_and_never_gives_its_secrets_back(admin_caller, caller, receiver):
    hook = admin_caller.post("webhooks/", url=receiver.url, secret="hush-1", headers={"X-Key": "hush-2"})
    assert (hook["events"], hook["signed"], hook["header_names"]) == (
        ["plan.completed", "plan.failed"],
        True,
        ["X-Key"],
    )
    sent = admin_caller.post(f"webhooks/{hook['id']}/test/")
    assert (sent["status"], receiver.next().headers["x-key"]) == ("delivered", "hush-2")
    assert admin_caller.get(f"webhooks/{hook['id']}/deliveries/")["results"] == [sent]
    assert admin_caller.post(f"deliveries/{sent['id']}/redeliver/")["status"] == "pending"
    assert "hush" not in str([hook, sent, admin_caller.get("webhooks/"), admin_caller.get("audit/")])
    assert caller.get("webhooks/")["results"] == []


def test_a_budget_is_set_raised_and_removed(admin_caller):
    budget = admin_caller.post("budgets/", namespace="default", max_cost=0.1, period="daily")
    assert (budget["scope"], budget["max_cost"], budget["max_tokens"]) == ("namespace", 0.1, None)
    assert admin_caller.post(f"budgets/{budget['id']}/raise/")["max_cost"] == 0.2
    assert admin_caller.refused(400, "POST", "budgets/", {"max_costs": 1})[0]["field"] == "max_costs"
    admin_caller.ok("DELETE", f"budgets/{budget['id']}/")
    trail = admin_caller.get("audit/?actor=boss")["results"]
    assert [event["type"] for event in trail] == ["budget.deleted", "budget.raised", "budget.set"]


def test_a_token_gives_no_more_than_it_has_and_stops_when_revoked(caller, approver):
    weak = Caller(approver, can_approve=False)
    weak.refused(403, "POST", "tokens/", {"can_approve": True})
    made = weak.post("tokens/", label="script")
    as_made = {"Authorization": f"bearer {made['token']}"}
    assert Caller().ok("GET", "me/", **as_made)["can_approve"] is False
    assert made["token"] not in str(caller.get("tokens/"))
    caller.ok("DELETE", f"tokens/{made['id']}/")
    assert "revoked" in Caller().refused(401, "GET", "me/", **as_made)[0]["message"]


def test_members_are_added_changed_and_removed(admin_caller):
    added = admin_caller.post("members/", user="ada", role="viewer", password="correct horse battery")
    assert admin_caller.ok("PATCH", f"members/{added['id']}/", {"role": "author"})["role"] == "author"
    admin_caller.ok("DELETE", f"members/{added['id']}/")
    assert [each["user"] for each in admin_caller.get("members/")["results"]] == ["approver", "boss"]


def test_the_rate_limit_is_per_user_and_minute_and_covers_mcp(caller, admin_caller, settings):
    settings.PLANNER_API_RATE = 2
    with time_machine.travel("2031-01-01 10:00:45+00:00", tick=False) as clock:
        replies = [caller.send("GET", "me/") for _ in range(3)]
        assert [reply.status_code for reply in replies] == [200, 200, 429]
        assert (replies[2]["Retry-After"], caller.rpc("tools/list").status_code) == ("15", 429)
        admin_caller.get("me/")
        clock.shift(15)
        caller.get("me/")


def test_a_wrong_route_or_method_is_refused_in_the_same_shape(caller):
    assert "slash" in caller.refused(404, "POST", "plans")[0]["message"]
    caller.refused(405, "DELETE", "plans/")


def test_the_reference_is_served_from_here_and_its_example_runs(engine, caller, client):
    assert "//" not in client.get("/api/v1/docs/").text
    body = client.get("/api/v1/schema/").json()["paths"]["/api/v1/execute/"]["post"]["requestBody"]
    assert caller.post("execute/", **body["content"]["application/json"]["examples"]["ASpec"]["value"])["result"] == 3
