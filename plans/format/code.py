"""Python whose references are variables, never pasted text."""

import ast
import re
from functools import lru_cache
from textwrap import dedent
from typing import Any

from plans.format.references import Bound, as_text

_VARIABLE = re.compile(r"__ref(\d+)__")


def program(code: Bound, mode: str = "exec") -> tuple[str, dict[str, Any]]:
    """Give the source to run and the variables to run it with. Raises `SyntaxError`."""
    source, quoted = _source(tuple(code.parts), mode)
    variables = {f"__ref{index}__": value for index, value in enumerate(code.values)}
    return source, variables | {f"__text{index}__": as_text(code.values[index]) for index in quoted}


@lru_cache(maxsize=2_000)
def _source(parts: tuple[str, ...], mode: str) -> tuple[str, frozenset[int]]:
    if any(_VARIABLE.search(part) for part in parts):
        raise SyntaxError("names like __ref0__ are reserved")
    text = dedent("".join(f"{part}__ref{index}__" for index, part in enumerate(parts[:-1])) + parts[-1]).strip()
    try:
        tree = ast.parse(text, mode=mode)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "the code nests too deeply") from None
    strings = _QuotedReferences()
    if len(parts) > 1:
        tree = strings.visit(tree)
    return ast.unparse(tree) if strings.found else text, frozenset(strings.found)


class _QuotedReferences(ast.NodeTransformer):
    """Turns `"Dear {{ name }}"` into an f-string, so that a reference inside quotes reads as its text."""

    def __init__(self) -> None:
        self.found: set[int] = set()

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        if not isinstance(node.value, str) or not _VARIABLE.search(node.value):
            return node
        pieces = _VARIABLE.split(node.value)
        self.found.update(map(int, pieces[1::2]))
        return ast.JoinedStr(
            [
                ast.FormattedValue(ast.Name(f"__text{piece}__"), -1, None) if place % 2 else ast.Constant(piece)
                for place, piece in enumerate(pieces)
            ]
        )

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        visited = [self.visit(value) for value in node.values]
        return ast.JoinedStr([each for value in visited for each in getattr(value, "values", [value])])
