"""Amounts of money, as people read them."""

from decimal import Decimal


def usd(amount: Decimal | float, places: int = 4) -> str:
    """Under a dollar a broken amount has `places` decimals, since a model call costs a fraction of a cent."""
    if 0 < amount < (least := Decimal(10) ** -places):
        return f"<${least:f}"
    whole, _, decimals = f"{amount:,.{places if amount < 1 else 2}f}".partition(".")
    return f"${whole}.{decimals if decimals[2:].strip('0') else decimals[:2]}"


def exact_usd(amount: Decimal) -> str:
    """For limits and the ledger, where rounding would hide why a call doesn't fit."""
    return usd(amount, places=6)
