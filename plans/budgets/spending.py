"""Reserve, call, settle: how one model call goes through the books."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Condition, Lock
from time import monotonic, sleep

from django.db import Error

from plans.budgets import ledger
from plans.budgets.ledger import Claim, Settlement
from plans.events import audit
from plans.heartbeat import Heartbeat, lease_end
from plans.models import Budget, Charge, Plan
from plans.pooling import release_connection
from plans.tools import ToolContext, ToolError

log = logging.getLogger(__name__)

#: Who a call is made for: a run's step, or a plan that is being drafted.
type Payer = ToolContext | Plan
#: Seconds between looks at the books while waiting, since other processes settle unheard.
PATIENCE = 0.5
LONGEST_REST = 0.08


class _Teller:
    """Whichever thread comes first posts everything that is queued, so 500 calls share a few commits."""

    def __init__(self) -> None:
        self._queue: list[tuple[Claim | Settlement, Future[None]]] = []
        self._queue_lock, self._books = Lock(), Lock()
        self._rested_at = 0.0

    def post(self, entry: Claim | Settlement) -> None:
        posted: Future[None] = Future()
        with self._queue_lock:
            self._queue.append((entry, posted))
            first = len(self._queue) == 1
        if first:
            with self._books:
                sleep(max(self._rested_at - monotonic(), 0))
                with self._queue_lock:
                    batch, self._queue = self._queue, []
                began = monotonic()
                self._post(batch)
                # In a crowd, rest: batches grow, and other writers get the database.
                self._rested_at = monotonic() + min(3 * (monotonic() - began), LONGEST_REST) * (len(batch) > 1)
        posted.result()

    def _post(self, batch: list[tuple[Claim | Settlement, Future[None]]]) -> None:
        try:
            ledger.post([entry for entry, _ in batch])
        except BaseException as error:
            for _, posted in batch:
                posted.set_exception(error)
        else:
            for _, posted in batch:
                posted.set_result(None)
        finally:
            release_connection()


def _renew(ids: list[int]) -> None:
    rows = Charge.objects.filter(pk__in=ids, held_until__isnull=False)
    rows.update(held_until=lease_end())


_teller = _Teller()
_heartbeat = Heartbeat(_renew)
_settled = Condition()


@contextmanager
def reserved(payer: Payer, claim: Claim) -> Iterator[Charge]:
    """Hold the claim's money during the block, which corrects the charge to what the call really cost.

    Raises `BudgetExceeded` if the call can't fit even when every call in flight has settled.
    """
    charge = claim.charge
    charge.namespace_id = payer.namespace_id
    if isinstance(payer, Plan):
        charge.plan_id = payer.pk
    else:
        charge.plan_id, charge.run_id, charge.step = payer.plan_id, payer.run_id, payer.step_id
        claim.run_cap = payer.max_cost
    _wait_for_room(payer, claim)
    try:
        with _heartbeat.holding(charge.pk):
            yield charge
    finally:
        _settle(payer, charge)


def _wait_for_room(payer: Payer, claim: Claim) -> None:
    while not (isinstance(payer, ToolContext) and payer.cancelled.is_set()):
        _teller.post(claim)
        release_connection()
        if claim.refused and claim.tight:
            raise claim.tight
        if claim.charge.pk:
            return
        with _settled:
            _settled.wait(PATIENCE)
    raise ToolError("The step was stopped before its model call.")


def _settle(payer: Payer, charge: Charge) -> None:
    settlement = Settlement(charge)
    if isinstance(payer, ToolContext):
        payer.cost += charge.cost
        payer.tokens += charge.tokens
    try:
        _teller.post(settlement)
    except Error as error:
        # The reply is paid for and worth keeping. The sweep will charge the whole reservation.
        log.warning("Charge %s could not be settled: %s", charge.pk, error)
        return
    with _settled:
        _settled.notify_all()
    for budget in settlement.warnings:
        _warn(payer, budget)


def _warn(payer: Payer, budget: Budget) -> None:
    message = f"{budget.used:.0%} of the {budget} is spent."
    data = {"budget": budget.pk, "scope": budget.scope, "cost": float(budget.spent_cost), "tokens": budget.spent_tokens}
    if isinstance(payer, Plan):
        audit(payer, "budget.warning", message, by=None, **data)
    else:
        payer.emit("budget.warning", message, data)
