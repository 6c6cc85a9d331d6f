"""The books: reservations and settlements, any number of them in one transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from plans.errors import BudgetExceeded
from plans.heartbeat import lease_end
from plans.models import Budget, Charge

DEFAULT_COST = Decimal(1)
DEFAULT_TOKENS = 1_000_000
WARNING_AT = 0.8
#: A call is still made if the budget leaves room for a reply of this many tokens.
SHORTEST_REPLY = 256

Scope = tuple[str, UUID | int | None]


def usd(amount: Decimal) -> str:
    return f"${amount:,.2f}" if amount == round(amount, 2) or amount >= 1 else f"${amount:.6f}".rstrip("0")


def limits_of(budget: Budget) -> str:
    cost = [] if budget.max_cost is None else [usd(budget.max_cost)]
    return " and ".join(cost + ([] if budget.max_tokens is None else [f"{budget.max_tokens:,} tokens"]))


@dataclass(eq=False)
class Claim:
    """A wish to make a call. `charge` holds the most that it can cost; it has a key once it is granted."""

    charge: Charge
    #: The part of the cost that shrinks with the reply.
    output_cost: Decimal
    #: The run's own limit in USD, if someone chose one.
    run_cap: Decimal | None = None
    #: The budget that has no room even with nothing in flight. It refuses the call or shortens its reply.
    tight: BudgetExceeded | None = None
    refused: bool = False


@dataclass(eq=False)
class Settlement:
    """What a call really cost. A charge without tokens was never served, and leaves the ledger."""

    charge: Charge
    #: The budgets that this took past the warning mark.
    warnings: list[Budget] = field(default_factory=list)


@dataclass
class _Held:
    cost: Decimal = Decimal(0)
    tokens: int = 0


@transaction.atomic
def post(entries: Sequence[Claim | Settlement]) -> None:
    """Settle, then grant the claims that fit. A claim neither granted nor refused must wait for calls in flight."""
    claims = [entry for entry in entries if isinstance(entry, Claim)]
    settlements = _still_open([entry for entry in entries if isinstance(entry, Settlement)])
    budgets = _lock_budgets([each.charge for each in claims] + [each.charge for each in settlements], claims)
    if settlements:
        _settle(settlements, budgets)
    if claims:
        _reserve(claims, budgets)


def settle_abandoned() -> None:
    """Charge in full the calls whose worker died: the server may have served them."""
    if abandoned := list(Charge.objects.filter(held_until__lt=timezone.now())[:500]):
        for charge in abandoned:
            charge.estimated = True
        post([Settlement(charge) for charge in abandoned])


def _scopes(namespace_id: int, plan_id: UUID | None, run_id: UUID | None) -> list[Scope]:
    return [("run", run_id), ("plan", plan_id), ("namespace", namespace_id)]


def _scope(budget: Budget) -> Scope:
    return budget.scope, budget.run_id or budget.plan_id or budget.namespace_id


def _over(charge: Charge, budgets: dict[Scope, list[Budget]]) -> list[Budget]:
    return [each for scope in _scopes(charge.namespace_id, charge.plan_id, charge.run_id) for each in budgets[scope]]


def _still_open(settlements: list[Settlement]) -> list[Settlement]:
    """Leave out what the sweep has settled meanwhile, so that nothing is counted twice."""
    rows = Charge.objects.filter(pk__in=[each.charge.pk for each in settlements], held_until__isnull=False)
    held = set(rows.select_for_update().order_by("pk").values_list("pk", flat=True)) if settlements else set()
    return [each for each in settlements if each.charge.pk in held]


def _lock_budgets(charges: list[Charge], claims: list[Claim]) -> dict[Scope, list[Budget]]:
    caps = {claim.charge.run_id: claim for claim in claims if claim.charge.run_id}
    Budget.objects.bulk_create(
        (
            Budget(
                namespace_id=claim.charge.namespace_id,
                run_id=run_id,
                max_cost=DEFAULT_COST if claim.run_cap is None else claim.run_cap,
                max_tokens=DEFAULT_TOKENS,
                implicit=claim.run_cap is None,
            )
            for run_id, claim in sorted(caps.items())
        ),
        ignore_conflicts=True,
    )
    relevant = (
        Q(run_id__in={charge.run_id for charge in charges})
        | Q(plan_id__in={charge.plan_id for charge in charges})
        | Q(namespace_id__in={charge.namespace_id for charge in charges}, plan=None, run_id=None)
    )
    found = defaultdict(list)
    for budget in Budget.objects.filter(relevant).select_for_update().order_by("pk"):
        found[_scope(budget)].append(budget)
    return found


def _settle(settlements: list[Settlement], budgets: dict[Scope, list[Budget]]) -> None:
    served = [each for each in settlements if each.charge.tokens]
    changed = set()
    for settlement in served:
        charge = settlement.charge
        charge.held_until = None
        for budget in _over(charge, budgets):
            before = budget.used
            cost, tokens = budget.spent_cost + charge.cost, budget.spent_tokens + charge.tokens
            budget.counted_from, budget.counted_cost, budget.counted_tokens = budget.period_start, cost, tokens
            changed.add(budget)
            if before < WARNING_AT <= budget.used:
                settlement.warnings.append(budget)
    _update(Budget, changed, ["counted_from", "counted_cost", "counted_tokens"])
    _update(Charge, [each.charge for each in served], ["tokens", "output_tokens", "cost", "estimated", "held_until"])
    if unserved := [each.charge.pk for each in settlements if not each.charge.tokens]:
        Charge.objects.filter(pk__in=unserved).delete()


def _update(model: type[Budget] | type[Charge], rows: Iterable, fields: list[str]) -> None:
    # An upsert, because bulk_update spends a millisecond a row on building its CASE expressions.
    model.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=fields)


def _reserve(claims: list[Claim], budgets: dict[Scope, list[Budget]]) -> None:
    held: dict[Scope, _Held] = defaultdict(_Held)

    def hold(namespace_id: int, plan_id: UUID | None, run_id: UUID | None, cost: Decimal, tokens: int) -> None:
        for scope in _scopes(namespace_id, plan_id, run_id):
            held[scope].cost += cost
            held[scope].tokens += tokens

    in_flight = Charge.objects.filter(held_until__isnull=False)
    if all(budget.run_id for each in budgets.values() for budget in each):
        in_flight = in_flight.filter(run_id__in={claim.charge.run_id for claim in claims})
    for row in in_flight.values_list("namespace_id", "plan_id", "run_id", "cost", "tokens"):
        hold(*row)
    granted = []
    for claim in claims:
        charge = claim.charge
        if _admit(claim, _over(charge, budgets), held):
            charge.created_at, charge.held_until = timezone.now(), lease_end()
            hold(charge.namespace_id, charge.plan_id, charge.run_id, charge.cost, charge.tokens)
            granted.append(charge)
    Charge.objects.bulk_create(granted)


def _admit(claim: Claim, budgets: list[Budget], held: dict[Scope, _Held]) -> bool:
    charge = claim.charge
    for budget in budgets:
        if not charge.priced and budget.max_cost is not None and not budget.implicit:
            message = (
                f"The {budget} is {usd(budget.max_cost)}, but the price of {charge.model} is unknown. Give it in the "
                "admin under Models, or in PLANNER_MODEL_PRICE (0,0 for a local model)."
            )
            claim.tight, claim.refused = BudgetExceeded(message, budget.pk), True
            return False
    rooms = {budget: _room(claim, budget, held[_scope(budget)]) for budget in budgets}
    short = [budget for budget, room in rooms.items() if room < charge.output_tokens]
    if any(held[_scope(budget)].tokens for budget in short):
        return False
    if short:
        budget = min(short, key=rooms.__getitem__)
        claim.tight, room = _exceeded(budget, charge), rooms[budget]
        if room < SHORTEST_REPLY:
            claim.refused = True
            return False
        charge.cost -= claim.output_cost * (charge.output_tokens - room) / charge.output_tokens
        charge.tokens, charge.output_tokens = charge.tokens - charge.output_tokens + room, room
    return True


def _room(claim: Claim, budget: Budget, held: _Held) -> int:
    """The longest reply, up to the one wished for, that the budget can pay for; negative if not even the prompt."""
    charge, room = claim.charge, claim.charge.output_tokens
    if budget.max_tokens is not None:
        room -= max(0, budget.spent_tokens + held.tokens + charge.tokens - budget.max_tokens)
    if budget.max_cost is not None and (lack := budget.spent_cost + held.cost + charge.cost - budget.max_cost) > 0:
        affordable = int(charge.output_tokens * (1 - lack / claim.output_cost)) if lack < claim.output_cost else -1
        room = min(room, affordable)
    return room


def _exceeded(budget: Budget, charge: Charge) -> BudgetExceeded:
    if budget.max_cost is not None and budget.spent_cost + charge.cost > budget.max_cost:
        limit, spent, needed = usd(budget.max_cost), usd(budget.spent_cost), usd(charge.cost)
    else:
        limit, spent, needed = f"{budget.max_tokens:,} tokens", f"{budget.spent_tokens:,}", f"{charge.tokens:,}"
    message = f"The {budget} of {limit} is too small: {spent} spent, and the next model call may take up to {needed}."
    return BudgetExceeded(message, budget.pk)
