"""Which model does what."""

import time
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q

from plans.llm.errors import NO_MODEL, ModelError
from plans.models import LanguageModel

if TYPE_CHECKING:
    from plans.llm.prices import Listing

ModelRole = Literal["plan", "step"]
OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-5.4-mini"
OUTPUT_CAPS = {"plan": 8000, "step": 3000}
OLLAMA_PORT = 11434
#: Ollama cuts a longer prompt without a word, so it is never sent one unless told that it can take it.
OLLAMA_CONTEXT = 4096
USUAL_CONTEXT = 32_768


@dataclass(frozen=True)
class Endpoint:
    name: str
    base_url: str
    api_key: str = field(default="", repr=False)
    given_context: int | None = None
    given_output_cap: int | None = None
    #: USD per million tokens, in and out.
    given_price: tuple[Decimal, Decimal] | None = None
    timeout: float = 300

    def __str__(self) -> str:
        return f"{self.name} at {urlsplit(self.base_url).netloc.rpartition('@')[2] or self.base_url}"

    @property
    def is_openai(self) -> bool:
        return (urlsplit(self.base_url).hostname or "").endswith((".openai.com", ".openai.azure.com"))

    @cached_property
    def _listing(self) -> Listing | None:
        from plans.llm.prices import look_up  # The price list takes a quarter of a second to load.

        return None if self._is_ollama else look_up(self.name, self.base_url)

    @property
    def _is_ollama(self) -> bool:
        return urlsplit(self.base_url).netloc.endswith(f":{OLLAMA_PORT}")

    @property
    def context_size(self) -> int:
        usual = OLLAMA_CONTEXT if self._is_ollama else USUAL_CONTEXT
        return self.given_context or (self._listing and self._listing.context_size) or usual

    @property
    def longest_prompt(self) -> int | None:
        """The most tokens that the server will bill a prompt for, if known. A setting or a guess doesn't bind it."""
        published = self._listing.context_size if self._listing else None
        return published and max(published, self.context_size)

    @property
    def priced(self) -> bool:
        return self.given_price is not None or self._listing is not None

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> Decimal:
        """In USD; 0 if the model is not `priced`."""
        if self.given_price:
            return (input_tokens * self.given_price[0] + output_tokens * self.given_price[1]) / 1_000_000
        return self._listing.cost(input_tokens, output_tokens, cached_tokens) if self._listing else Decimal(0)

    def output_cap(self, role: ModelRole, wanted: int | None = None) -> int:
        return wanted or self.given_output_cap or min(OUTPUT_CAPS[role], self.context_size // 4)

    def prompt_room(self, role: ModelRole) -> int:
        """The tokens that a prompt may take and still leave room for the reply."""
        return self.context_size - min(self.output_cap(role), self.context_size // 2)


class _Chosen:
    """The admin's choices, read at most once a second however many steps ask."""

    def __init__(self) -> None:
        self._lock = Lock()
        self.forget()

    def forget(self, **_: Any) -> None:
        self._stale_at = 0.0

    def get(self) -> dict[str, Endpoint]:
        with self._lock:
            if time.monotonic() >= self._stale_at:
                rows = LanguageModel.objects.filter(Q(plans=True) | Q(runs_steps=True))
                self._roles = {
                    role: endpoint_of(row)
                    for row in rows
                    for role, chosen in (("plan", row.plans), ("step", row.runs_steps))
                    if chosen
                }
                self._stale_at = time.monotonic() + 1
            return self._roles


chosen = _Chosen()
_endpoint = lru_cache(maxsize=64)(Endpoint)


def endpoint_of(row: LanguageModel) -> Endpoint:
    price = None if row.input_price is None or row.output_price is None else (row.input_price, row.output_price)
    return _endpoint(row.name, row.base_url, row.api_key, row.context_size, row.max_output_tokens, price, row.timeout)


def find_endpoint(role: ModelRole) -> Endpoint | None:
    """The model that the admin chose for the role, else the environment's, else the one chosen for the other role."""
    roles = chosen.get()
    return roles.get(role) or _from_environment() or next(iter(roles.values()), None)


def endpoint_for(role: ModelRole) -> Endpoint:
    if (endpoint := find_endpoint(role)) is None:
        raise ModelError(NO_MODEL, permanent=True)
    return endpoint


def _from_environment() -> Endpoint | None:
    if not (settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL):
        return None
    return _endpoint(
        settings.PLANNER_MODEL or DEFAULT_MODEL,
        settings.OPENAI_BASE_URL or OPENAI_URL,
        settings.OPENAI_API_KEY,
        settings.PLANNER_MODEL_CONTEXT,
        settings.PLANNER_MODEL_OUTPUT,
        settings.PLANNER_MODEL_PRICE,
        settings.PLANNER_MODEL_TIMEOUT,
    )
