"""Budgets: people set the limits (`actions`), and every model call is held against them (`ledger`)."""

from plans.budgets.actions import delete_budget, raise_budget, set_budget

__all__ = ["delete_budget", "raise_budget", "set_budget"]
