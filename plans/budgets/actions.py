"""Setting, raising and removing budgets."""

from decimal import Decimal, InvalidOperation

from django.db import transaction
from django.db.models import Sum

from plans.access import Actor
from plans.budgets.ledger import DEFAULT_COST, DEFAULT_TOKENS, limits_of
from plans.errors import Forbidden, Invalid
from plans.events import audit
from plans.format.problems import Problem
from plans.models import Budget, Namespace, Plan, Role

type Amount = Decimal | float | str | None


@transaction.atomic
def set_budget(
    *,
    by: Actor,
    namespace: Namespace | None = None,
    plan: Plan | None = None,
    max_cost: Amount = None,
    max_tokens: Amount = None,
    period: str = Budget.Period.TOTAL,
) -> Budget:
    """Create or replace the budget of a plan, or else of a namespace, for a period. Earlier spending counts."""
    if (owner := plan.namespace if plan else namespace) is None:
        raise Invalid(Problem("A budget is for a namespace or a plan; name one.", field="namespace"))
    _require_keeper(by, owner.pk, whole_namespace=plan is None)
    if period not in Budget.Period.values:
        raise Invalid(Problem("The period is daily, monthly or total.", field="period"))
    cost, tokens = _limits(max_cost, max_tokens)
    if cost is None and tokens is None:
        raise Invalid(Problem("Give max_cost, max_tokens or both.", field="max_cost"))
    budget, created = Budget.objects.select_for_update().get_or_create(
        namespace=owner, plan=plan, run_id=None, period=period
    )
    if created:
        _count(budget)
    return _save(budget, cost, tokens, "budget.set", by)


@transaction.atomic
def raise_budget(budget_id: int, *, by: Actor, max_cost: Amount = None, max_tokens: Amount = None) -> Budget:
    """Give a budget new limits; with neither given, double those that it has."""
    budget = by.find(Budget.objects.select_for_update(), budget_id)
    _require_keeper(by, budget.namespace_id, whole_namespace=budget.scope == "namespace")
    if budget.run_id and not by.can_approve:  # A run's cap is part of what was approved.
        raise Forbidden("Raising a run's budget takes a token made with --can-approve.")
    cost, tokens = _limits(max_cost, max_tokens)
    if cost is None and tokens is None:
        cost = None if budget.max_cost is None else budget.max_cost * 2 or DEFAULT_COST
        tokens = None if budget.max_tokens is None else budget.max_tokens * 2 or DEFAULT_TOKENS
    for field, new, old in (("max_cost", cost, budget.max_cost), ("max_tokens", tokens, budget.max_tokens)):
        if new is not None and old is not None and new < old:
            raise Invalid(Problem(f"That is below the present limit of {Decimal(old).normalize():,f}.", field=field))
    cost, tokens = budget.max_cost if cost is None else cost, budget.max_tokens if tokens is None else tokens
    return _save(budget, cost, tokens, "budget.raised", by)


@transaction.atomic
def delete_budget(budget: Budget, *, by: Actor) -> None:
    _require_keeper(by, budget.namespace_id, whole_namespace=budget.scope == "namespace")
    if budget.run_id:
        raise Invalid("A run always has a budget; raise it instead.")
    audit(budget.plan or budget.namespace_id, "budget.deleted", f"Removed the {budget}.", by=by, budget=budget.pk)
    budget.delete()


def _require_keeper(by: Actor, namespace_id: int, *, whole_namespace: bool) -> None:
    by.require(Role.ADMIN if whole_namespace else Role.APPROVER, namespace_id)


def _limits(max_cost: Amount, max_tokens: Amount) -> tuple[Decimal | None, int | None]:
    cost = _number(max_cost, 10**9, Problem("The limit is an amount in USD, from 0 to a billion.", field="max_cost"))
    whole = Problem("The limit is a whole number of tokens, 0 or more.", field="max_tokens")
    if (tokens := _number(max_tokens, 10**15, whole)) is not None and tokens % 1:
        raise Invalid(whole)
    return cost, None if tokens is None else int(tokens)


def _number(given: Amount, most: int, problem: Problem) -> Decimal | None:
    if given is None:
        return None
    try:
        if 0 <= (number := Decimal(str(given))) <= most:
            return number
    except InvalidOperation:
        pass
    raise Invalid(problem)


def _count(budget: Budget) -> None:
    """Start a new budget's totals from the ledger."""
    # Holding the calls in flight makes each settle either before the sum or after this budget is visible.
    list(budget.charges().filter(held_until__isnull=False).select_for_update().order_by("pk").values_list("pk"))
    settled = budget.charges().filter(held_until__isnull=True)
    if start := budget.period_start:
        settled = settled.filter(created_at__gte=start)
    totals = settled.aggregate(cost=Sum("cost", default=0), tokens=Sum("tokens", default=0))
    budget.counted_from, budget.counted_cost, budget.counted_tokens = start, totals["cost"], totals["tokens"]


def _save(budget: Budget, cost: Decimal | None, tokens: int | None, event: str, by: Actor) -> Budget:
    budget.max_cost, budget.max_tokens = cost, tokens
    budget.save()
    message = f"Set the {budget} to {limits_of(budget)}."
    audit(budget.plan or budget.namespace_id, event, message, by=by, budget=budget.pk)
    return budget
