"""Published prices and context sizes, from the list that ships with genai-prices."""

from dataclasses import dataclass
from decimal import Decimal

from genai_prices import Usage, calc_price
from genai_prices.types import ModelInfo, Provider


@dataclass(frozen=True)
class Listing:
    provider: Provider
    model: ModelInfo

    @property
    def context_size(self) -> int | None:
        return self.model.context_window

    def cost(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> Decimal:
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, cache_read_tokens=cached_tokens)
        return self.model.calc_price(usage, self.provider).total_price


def look_up(name: str, base_url: str) -> Listing | None:
    """By the server's address or else, as behind a proxy, by the model's name alone."""
    for address in (base_url, None):
        try:
            found = calc_price(Usage(input_tokens=1, output_tokens=1), name, provider_api_url=address)
        except LookupError:
            continue
        # The list holds some models without any price, which is not the same as free.
        if found.total_price or name.endswith(":free"):
            return Listing(found.provider, found.model)
    return None
