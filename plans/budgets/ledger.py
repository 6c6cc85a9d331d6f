"""The books: reservations and settlements, any number of them in one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from plans.errors import BudgetExceeded
from plans.heartbeat import lease_end
from plans.models import Budget, Charge
from plans.models.fields import MONEY_PLACES
from plans.money import exact_usd
from plans.rows import insert, locking, places, select

DEFAULT_COST = Decimal(1)
DEFAULT_TOKENS = 1_000_000
WARNING_AT = 0.8
#: A call is still made if the budget leaves room for a reply of this many tokens.
SHORTEST_REPLY = 256

type Scope = tuple[str, UUID | int | None]
_COLUMNS = {"run": "run_id", "plan": "plan_id", "namespace": "namespace_id"}
_CHARGES = Charge._meta.db_table
# Materialised, or the database would walk a scope's whole ledger. In whole units, since SQLite adds decimals as floats.
_RESERVED = f"""
WITH held AS MATERIALIZED (SELECT {{column}} AS scope, cost, tokens FROM {_CHARGES} WHERE held_until IS NOT NULL)
SELECT scope, SUM(CAST(ROUND(cost * {10**MONEY_PLACES}) AS BIGINT)), SUM(tokens) FROM held
WHERE scope IN {{ids}} GROUP BY scope
"""


def limits_of(budget: Budget) -> str:
    cost = [] if budget.max_cost is None else [exact_usd(budget.max_cost)]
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
    charges = [each.charge for each in claims] + [each.charge for each in settlements]
    budgets = _lock_budgets(charges)
    if first_calls := [each for each in claims if each.charge.run_id and not budgets["run", each.charge.run_id]]:
        _open_run_budgets(first_calls)
        budgets = _lock_budgets(charges)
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


def _scopes(charge: Charge) -> list[Scope]:
    return [(kind, getattr(charge, column)) for kind, column in _COLUMNS.items()]


def _scope(budget: Budget) -> Scope:
    return budget.scope, budget.run_id or budget.plan_id or budget.namespace_id


def _over(charge: Charge, budgets: dict[Scope, list[Budget]]) -> list[Budget]:
    return [each for scope in _scopes(charge) for each in budgets[scope]]


def _still_open(settlements: list[Settlement]) -> list[Settlement]:
    """Leave out what the sweep has settled meanwhile, so that nothing is counted twice."""
    if not (ids := [each.charge.pk for each in settlements]):
        return []
    with connection.cursor() as cursor:
        sql = f"SELECT id FROM {_CHARGES} WHERE id IN {places(ids)} AND held_until IS NOT NULL"
        cursor.execute(f"{sql} {locking()}", ids)
        held = {id for (id,) in cursor.fetchall()}
    return [each for each in settlements if each.charge.pk in held]


def _lock_budgets(charges: list[Charge]) -> dict[Scope, list[Budget]]:
    runs, plans, namespaces = ({getattr(charge, name) for charge in charges} - {None} for name in _COLUMNS.values())
    relevant = (
        f"run_id IN {places(runs)} OR plan_id IN {places(plans)} "
        f"OR (namespace_id IN {places(namespaces)} AND plan_id IS NULL AND run_id IS NULL)"
    )
    found = defaultdict(list)
    for budget in select(Budget, f"{relevant} {locking()}", [*runs, *plans, *namespaces]):
        found[_scope(budget)].append(budget)
    return found


def _open_run_budgets(claims: list[Claim]) -> None:
    """A run gets its budget with its first call."""
    caps = {claim.charge.run_id: claim for claim in claims}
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
    insert([*changed], or_update=["counted_from", "counted_cost", "counted_tokens"])
    insert([each.charge for each in served], or_update=["tokens", "output_tokens", "cost", "estimated", "held_until"])
    if unserved := [each.charge.pk for each in settlements if not each.charge.tokens]:
        Charge.objects.filter(pk__in=unserved).delete()


def _reserve(claims: list[Claim], budgets: dict[Scope, list[Budget]]) -> None:
    held: dict[Scope, _Held] = defaultdict(_Held)
    for scope, cost, tokens in _in_flight([scope for scope, found in budgets.items() if found]):
        held[scope] = _Held(cost, tokens)
    granted = []
    for claim in claims:
        charge = claim.charge
        if _admit(claim, _over(charge, budgets), held):
            charge.created_at, charge.held_until = timezone.now(), lease_end()
            for scope in _scopes(charge):
                held[scope].cost += charge.cost
                held[scope].tokens += charge.tokens
            granted.append(charge)
    insert(granted)


def _in_flight(scopes: list[Scope]) -> Iterator[tuple[Scope, Decimal, int]]:
    """The cost and tokens that are reserved in these scopes."""
    with connection.cursor() as cursor:
        for kind, column in _COLUMNS.items():
            if ids := {id.hex if isinstance(id, UUID) else id: id for each, id in scopes if each == kind}:
                cursor.execute(_RESERVED.format(column=column, ids=places(ids)), [*ids])
                for id, units, tokens in cursor.fetchall():
                    yield (kind, ids.get(id, id)), Decimal(units).scaleb(-MONEY_PLACES), int(tokens)


def _admit(claim: Claim, budgets: list[Budget], held: dict[Scope, _Held]) -> bool:
    charge = claim.charge
    for budget in budgets:
        if not charge.priced and budget.max_cost is not None and not budget.implicit:
            message = (
                f"The {budget} is {exact_usd(budget.max_cost)}, but the price of {charge.model} is unknown. "
                "Give it in the admin under Models, or in PLANNER_MODEL_PRICE (0,0 for a local model)."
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
        limit, spent, needed = exact_usd(budget.max_cost), exact_usd(budget.spent_cost), exact_usd(charge.cost)
    else:
        limit, spent, needed = f"{budget.max_tokens:,} tokens", f"{budget.spent_tokens:,}", f"{charge.tokens:,}"
    message = f"The {budget} of {limit} is too small: {spent} spent, and the next model call may take up to {needed}."
    return BudgetExceeded(message, budget.pk)
