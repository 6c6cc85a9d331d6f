"""A budgeted model call. Everything that talks to a model goes through `complete`."""

import random
import time
from collections.abc import Callable, Sequence
from decimal import Decimal
from threading import Event
from typing import TYPE_CHECKING, Any

from plans.budgets.ledger import Claim
from plans.budgets.spending import Payer, reserved
from plans.format.previews import storable
from plans.llm.calls import observed
from plans.llm.dialects import Dialect
from plans.llm.endpoints import Endpoint, ModelRole, endpoint_for, find_endpoint
from plans.llm.errors import ModelError, Unserved
from plans.llm.pacing import take_turn
from plans.llm.text import Message, compact, likely_tokens, most_tokens, prompt_tokens, without_thoughts
from plans.models import Charge
from plans.tools import ToolContext

if TYPE_CHECKING:
    from plans.llm.wire import Reply

RETRIES = 2
FIRST_BACKOFF = 0.5
#: A server that asks for a longer wait fails the call; a step's own retries then wait without holding a thread.
LONGEST_WAIT = 60
#: A proxy stopped waiting, and the model behind it may have gone on and billed the call. 524 is Cloudflare's.
GATEWAY_TIMEOUTS = (504, 524)

#: The spelling that last worked with each model.
learned: dict[tuple[Endpoint, ModelRole], Dialect] = {}


def configured() -> bool:
    return find_endpoint("plan") is not None


def complete(
    messages: Sequence[Message],
    *,
    payer: Payer,
    role: ModelRole,
    schema: dict[str, Any] | None = None,
    max_tokens: int | None = None,
    on_text: Callable[[str], None] | None = None,
) -> str:
    """The model's reply, without its thinking. Raises `ModelError` or `BudgetExceeded`.

    `schema` is passed on where the server takes one, but the caller checks the reply. `on_text` gets the reply so far.
    """
    endpoint = endpoint_for(role)
    messages = [message | {"content": storable(message["content"])} for message in messages]
    cap = _fitting_cap(endpoint, messages, endpoint.output_cap(role, max_tokens))
    dialect = learned.get((endpoint, role)) or Dialect.first_guess(endpoint)
    in_run = isinstance(payer, ToolContext)
    stopped = payer.cancelled if isinstance(payer, ToolContext) else Event()
    timeout = min(endpoint.timeout, payer.timeout) if isinstance(payer, ToolContext) else endpoint.timeout
    retries = 0
    while True:
        body = dialect.request(endpoint.name, messages, schema, stream=on_text is not None)
        claim = _claim(endpoint, body, min(cap, dialect.longest_reply or cap))
        started = time.monotonic()
        try:
            reply = _call(endpoint, body, dialect.caps[0], payer, claim, timeout, on_text)
        except Unserved as error:
            if respelled := dialect.after(error, body):
                dialect = respelled
                continue
            pause = error.retry_after or FIRST_BACKOFF * 2**retries * random.uniform(0.75, 1)
            patience = min(LONGEST_WAIT, timeout - (time.monotonic() - started)) if in_run else LONGEST_WAIT
            if error.permanent or retries == RETRIES or pause > patience or stopped.wait(pause):
                raise
            retries += 1
        else:
            learned[endpoint, role] = dialect
            return _text(reply, endpoint, claim)


def _fitting_cap(endpoint: Endpoint, messages: Sequence[Message], cap: int) -> int:
    size = prompt_tokens(messages)
    if (room := endpoint.context_size - size) < min(cap, 256):
        raise ModelError(
            f"The prompt of about {size:,} tokens doesn't fit the context of {endpoint.name}, which is "
            f"{endpoint.context_size:,} tokens with the reply, so it was not sent. Send less at a time or, if the "
            "model takes more, set its context size (PLANNER_MODEL_CONTEXT, or Models in the admin).",
            permanent=True,
        )
    return min(cap, room)


def _claim(endpoint: Endpoint, body: dict[str, Any], cap: int) -> Claim:
    """The most that a request can cost. Servers may bill its schema as part of the prompt."""
    prompt = most_tokens(body["messages"]) + len(compact(body.get("response_format", "")))
    prompt = min(prompt, endpoint.longest_prompt or prompt)
    cost = endpoint.cost(prompt, cap)
    charge = Charge(model=endpoint.name, tokens=prompt + cap, output_tokens=cap, cost=cost, priced=endpoint.priced)
    return Claim(charge, cost - endpoint.cost(prompt, 0))


def _call(
    endpoint: Endpoint,
    body: dict[str, Any],
    cap_name: str,
    payer: Payer,
    claim: Claim,
    timeout: float,
    on_text: Callable[[str], None] | None,
) -> Reply:
    from plans.llm.wire import send  # Slow to load.

    with reserved(payer, claim) as charge, observed(charge, endpoint.base_url) as call:
        body[cap_name] = charge.output_tokens
        charge.estimated = True  # If the reply is lost, the whole reservation stands.
        take_turn()
        try:
            reply = send(endpoint, body, timeout, on_text)
        except Unserved as refusal:
            if refusal.status not in GATEWAY_TIMEOUTS:
                charge.tokens, charge.cost = 0, Decimal(0)
            raise
        _price(charge, reply, endpoint, body["messages"])
        call.finish_reason = reply.finish_reason
    return reply


def _price(charge: Charge, reply: Reply, endpoint: Endpoint, messages: Sequence[Message]) -> None:
    prompt, output, total = (_count(reply.usage, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    charge.estimated = not (prompt and (output or total))
    prompt = prompt or min(prompt_tokens(messages), total or charge.tokens - charge.output_tokens)
    if not (output or total):
        output = min(likely_tokens(reply.thoughts + reply.text + reply.refusal), charge.output_tokens)
    output = max(output, total - prompt)  # Some servers count thinking only in the total.
    cached = min(prompt, _count(reply.usage.get("prompt_tokens_details"), "cached_tokens"))
    charge.tokens, charge.output_tokens, charge.cost = prompt + output, output, endpoint.cost(prompt, output, cached)


def _count(usage: Any, name: str) -> int:
    count = usage.get(name) if isinstance(usage, dict) else None
    return int(count) if isinstance(count, int | float) and 0 < count < 10**12 else 0


def _text(reply: Reply, endpoint: Endpoint, claim: Claim) -> str:
    if reply.refusal or reply.finish_reason == "content_filter":
        reason = reply.refusal[:500] or "its content filter stopped the reply."
        raise ModelError(f"The model {endpoint.name} refused: {reason}", permanent=True)
    if reply.finish_reason == "length":
        raise claim.tight or ModelError(
            f"The reply of {endpoint.name} was cut off at its length limit. Ask for less, or raise the limit "
            "(an llm step's max_tokens, PLANNER_MODEL_OUTPUT, or Models in the admin).",
            permanent=True,
        )
    if not (text := without_thoughts(reply.text)):
        raise ModelError(f"The model {endpoint.name} sent an empty reply.")
    return text
