"""Expressions as a calculator reads them: numeric text is a number, and binary rounding noise is removed."""

import ast
import math
import re
from functools import lru_cache
from typing import Any

from plans import sandbox
from plans.format.previews import preview
from plans.format.references import Bound
from plans.tools import ToolError

CARET = "^ is not a power here. Write ** instead, as in 2**10."
_NUMBER = re.compile(r"[-+]?(?:\d{1,300}\.?\d{0,300}|\.\d{1,300})(?:e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_OPERATORS = {ast.Add: "_add", ast.Sub: "_subtract", ast.FloorDiv: "_quotient", ast.Mod: "_remainder"}

# What an expression may call, as source for the sandbox. Each is sent only if its name is used.
_TIDY = """
import math
def _tidy(x, *operands):
    if type(x) is not float or not math.isfinite(x) or x == int(x):
        return x
    scale = max([abs(x)] + [abs(each) for each in operands])
    short = round(x, 12 - math.floor(math.log10(scale)))
    return short if abs(short - x) <= scale * 5e-16 else x
def _add(a, b):
    return _tidy(a + b, a, b)
def _subtract(a, b):
    return _tidy(a - b, a, b)
def _quotient(a, b):
    return a // b if type(a) is int and type(b) is int else _tidy(a / b) // 1
def _remainder(a, b):
    return _subtract(a, _tidy(b * _quotient(a, b)))
"""
_NAMES = {
    **{name: f"from math import {name}" for name in dir(math) if not name.startswith("_") and name != "pow"},
    **{name: f"from statistics import {name}" for name in ("mean", "median", "stdev", "variance")},
    "round": """
from decimal import Decimal, ROUND_HALF_UP
def round_half_up(x, digits=None):
    rounded = Decimal(str(x)).scaleb(digits or 0).to_integral_value(rounding=ROUND_HALF_UP).scaleb(-(digits or 0))
    return int(rounded) if digits is None or type(x) is int else float(rounded)
""",
}


def calculate(expression: Bound) -> int | float:
    numbers = Bound(expression.parts, [_as_number(value) for value in expression.values])
    source, variables = sandbox.compiled(numbers, "eval")
    result = sandbox.evaluate_source(_rewritten(source), variables)
    if isinstance(result, tuple):
        raise ToolError("The expression has a comma in it. Write 1000.5, without separators.", permanent=True)
    if not isinstance(result, int | float):
        raise ToolError(f"The result is not a number: {preview(result, 100)!r}.", permanent=True)
    if isinstance(result, float) and not math.isfinite(result):
        raise ToolError(f"The result is not a finite number: {result}.", permanent=True)
    if isinstance(result, int) and result.bit_length() > 13_000:
        raise ToolError("The result is too large: the limit is about 3,900 digits.", permanent=True)
    return result


def require_arithmetic(text: str) -> None:
    """Refuse text that is more than numbers, operators and a calculator's functions: it came from data."""
    source, _ = sandbox.compiled(Bound(text), "eval")
    for node in ast.walk(ast.parse(source, mode="eval")):
        match node:
            case ast.Constant(int() | float()) | ast.Expression() | ast.BinOp() | ast.UnaryOp() | ast.Call():
                pass
            case ast.List() | ast.Tuple() | ast.operator() | ast.unaryop() | ast.Load():
                pass
            case ast.Name(name) if name in _NAMES or name in ("abs", "min", "max", "sum", "pow"):
                pass
            case _:
                raise ToolError(f"This is not plain arithmetic: {preview(text, 100)}", permanent=True)


def _as_number(value: Any) -> Any:
    if isinstance(value, str) and _NUMBER.fullmatch(text := value.strip()):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    if isinstance(value, list):
        return [_as_number(each) for each in value]
    if isinstance(value, dict):
        return {key: _as_number(each) for key, each in value.items()}
    return value


@lru_cache(maxsize=2_000)
def _rewritten(source: str) -> str:
    tree = ast.parse(source, mode="eval")
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    try:
        tidied = ast.unparse(_Tidied().visit(tree))
    except RecursionError:
        raise ToolError("The expression is too long. Use sum([…]) or execute_code.", permanent=True) from None
    return "\n".join([_TIDY, *(_NAMES[name] for name in sorted(used & _NAMES.keys())), tidied])


class _Tidied(ast.NodeTransformer):
    """Has each result snapped to a short decimal, if it differs from one by no more than a float's own error."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.BitXor):
            raise ToolError(CARET, permanent=True)
        self.generic_visit(node)
        if name := _OPERATORS.get(type(node.op)):
            return ast.Call(ast.Name(name), [node.left, node.right], [])
        return ast.Call(ast.Name("_tidy"), [node], [])

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "round":
            node.func = ast.Name("round_half_up")
        return ast.Call(ast.Name("_tidy"), [node], [])
