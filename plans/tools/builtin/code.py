"""Arithmetic and Python, in the sandbox."""

from collections.abc import Iterator
from typing import Any

from plans import arithmetic, sandbox
from plans.format.references import Bound, bind
from plans.format.tooling import Args
from plans.tools import Code, Effect, ToolContext, tool


def _no_caret(args: Args) -> Iterator[tuple[str, str]]:
    if any("^" in part for part in bind(str(args["expression"])).parts):
        yield "expression", arithmetic.CARET


@tool(effect=Effect.READ, reach=lambda args: (), check=_no_caret, returns={"type": "number"})
def calculate(expression: Code) -> float:
    """Work out one arithmetic expression, such as `round({{ price }} * 1.2, 2)`. Yields a number.

    It has + - * / // % ** (power), round, abs, min, max, sum, len, mean, median, sqrt, floor, ceil, log and pi.
    """
    return arithmetic.calculate(expression)


@tool(effect=Effect.READ, reach=lambda args: (), returns={"type": "number"})
def calculate_text(expression: str) -> float:
    """Work out arithmetic given as text, such as `84.5 * 0.12`: numbers, + - * / // % ** and functions like sqrt.

    It is for an expression that an earlier step wrote, and refuses anything else. Yields a number.
    """
    arithmetic.require_arithmetic(expression)
    return arithmetic.calculate(Bound(expression))


@tool(effect=Effect.READ, reach=lambda args: (), timeout=10)
def execute_code(code: Code, context: ToolContext) -> Any:
    """Run Python in a sandbox. Yields its last expression, else its variable `result`, else what it printed.

    References are values: `sum({{ prices }})`. It can import json, re, math, datetime, statistics, decimal, csv,
    collections and itertools. There are no files, network, numpy, `yield` or `del`.
    """
    # A little under the engine's own limit, so that the failure says that it was the code.
    return sandbox.execute(code, context.timeout * 0.95, context.abandoned)
