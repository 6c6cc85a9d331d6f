from decimal import Decimal

from plans.llm.endpoints import find_endpoint
from plans.models import Budget, Charge, LanguageModel, Namespace, Plan
from tests.plans.planning.test_drafting import GOOD

MODELS = "/admin/plans/languagemodel/"
FORM = {"name": "gpt-4o-mini", "base_url": "http://127.0.0.1:9/v1", "timeout": 60}


def test_a_new_model_takes_its_roles_from_the_old(admin_client, namespace):
    assert admin_client.get(f"{MODELS}add/").context["adminform"].form.initial["plans"] is True
    admin_client.post(f"{MODELS}add/", FORM | {"plans": "on", "runs_steps": "on"})
    assert "both prices or neither" in admin_client.post(f"{MODELS}add/", FORM | {"input_price": 1}).text
    admin_client.post(f"{MODELS}add/", FORM | {"name": "home-made", "runs_steps": "on"})
    assert [find_endpoint(role).name for role in ("plan", "step")] == ["gpt-4o-mini", "home-made"]
    listing = admin_client.get(MODELS).text
    assert ("$0.15 in, $0.60 out" in listing, "unpriced" in listing) == (True, True)


def test_a_key_is_never_shown_and_does_not_follow_a_new_endpoint(admin_client, namespace):
    admin_client.post(f"{MODELS}add/", FORM | {"api_key": "sk-51d0c7aa"})
    page = f"{MODELS}{LanguageModel.objects.get().pk}/change/"
    assert "51d0c7aa" not in admin_client.get(page).text
    admin_client.post(page, FORM | {"timeout": 5})
    assert LanguageModel.objects.values_list("api_key", "timeout").get() == ("sk-51d0c7aa", 5)
    admin_client.post(page, FORM | {"base_url": "http://127.0.0.1:10/v1"})
    assert LanguageModel.objects.get().api_key == ""


def test_a_namespaces_admin_keeps_its_budgets_but_not_the_models_or_the_ledger(client, member, namespace, drafted):
    client.force_login(member("keeper", "admin").user)
    plan = drafted("Add", GOOD)
    add, form = "/admin/plans/budget/add/", {"namespace": namespace.pk, "period": "daily", "max_cost": "2"}
    assert "Give a limit" in client.post(add, form | {"max_cost": ""}).text
    assert "valid choice" in client.post(add, form | {"namespace": Namespace.objects.create(name="other").pk}).text
    assert [client.post(add, form | more).status_code for more in ({}, {}, {"plan": plan.pk})] == [302, 200, 302]
    budget = Budget.objects.get(plan=None)
    client.post(f"/admin/plans/budget/{budget.pk}/change/", {"max_cost": "3"})
    budget.refresh_from_db()
    assert (budget.max_cost, budget.spent_tokens) == (Decimal(3), 50)
    assert "$0.000012 and 50 tokens" in client.get("/admin/plans/budget/").text
    charge = f"/admin/plans/charge/{Charge.objects.get().pk}/change/"
    assert ("$0.000012" in client.get(charge).text, "$0.000012" in client.get("/admin/plans/charge/").text) == (
        True,
        True,
    )
    assert (client.post(charge).status_code, client.get(MODELS).status_code) == (403, 403)


def test_the_budget_form_does_not_name_another_namespaces_plan(client, member, namespace):
    theirs = Plan.objects.create(namespace=Namespace.objects.create(name="other"), goal="Close the Lyon office")
    mine = Plan.objects.create(namespace=namespace, goal="Count the stock")
    client.force_login(member("keeper", "admin").user)
    add = "/admin/plans/budget/add/"
    assert "Lyon" not in client.get(f"{add}?plan={theirs.pk}").text + client.post(add, {"plan": theirs.pk}).text
    assert "Count the stock" in client.get(f"{add}?plan={mine.pk}").text
