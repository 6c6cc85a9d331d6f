"""LTP text to statements."""

import re
from functools import cache
from itertools import islice
from typing import Any

from lark import Lark, Token, Transformer_NonRecursive, UnexpectedInput, v_args
from lark.exceptions import VisitError

from plans.format import limits
from plans.format.problems import FormatError
from plans.importers.ltp.program import Argument, Condition, Fault, Loop, Statement
from plans.importers.ltp.short import ShortForm

MOST_TOKENS = 60 * limits.STEPS
_START, _END = (re.compile(rf"^[^\S\n]*+PLAN_{word}[^\S\n]*+$", re.MULTILINE) for word in ("START", "END"))
_FIRST = re.compile(r"^[^\S\n]*+([^\s#].*)", re.MULTILINE)
_TOKEN = re.compile(r'"[^"]*+"|\w++|\S')
_STATEMENT = re.compile(r'^[^\S\n]*+(?!@PARALLEL)[^\s#}](?:"[^"]*+"|.)*+', re.MULTILINE)
_SHORT = re.compile(r"\?if\b|(?!S[0-9]+\s*:|GOTO|TERMINATE|RE-PLAN)\w")
_EXPECTED = {
    "_NL": "the end of the line", "_ON_FAIL": "ON_FAIL", "TOOL": "a @TOOL", "LABEL": "a label such as S1",
    "ENDING": "TERMINATE or RE-PLAN", "RETRY": "RETRY(n)", "COUNT": "a number", "EMPTINESS": "IS_EMPTY or NOT_EMPTY",
    "VARIABLE": "a $variable", "PATH": "a $variable", "SHORT_NAME": "a variable", "WORD": "a word", "VERB": "a verb",
    "OPERATOR": "a comparison", "SHORT_OPERATOR": "a comparison, empty or notempty", "QUOTED": "text in quotes",
    "SHORT_HANDLER": "retry, goto or terminate",
}  # fmt: skip


@cache
def _parser(start: str) -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, start=start, parser="lalr", propagate_positions=True)


def parse(source: str) -> list[Statement]:
    """Raises `FormatError`, with line and column, at the first text that fits no rule."""
    text = _between_markers(source) + "\n"
    _check_size(text)
    first = _FIRST.search(text)
    short = bool(first and _SHORT.match(first[1]))
    reading = _parser("short_program" if short else "program").parse_interactive(text)
    try:
        statements = (ShortForm if short else _FullForm)(text).transform(reading.resume_parse())
    except UnexpectedInput as error:
        raise FormatError(_syntax_fault(error, text, reading)) from None
    except VisitError as error:
        raise error.orig_exc from None
    return list(statements)


def _check_size(text: str) -> None:
    """Counted roughly, because parsing a program that is far too large would take many seconds."""
    if any(islice(_TOKEN.finditer(text), MOST_TOKENS, None)):
        raise FormatError(Fault(f"A program holds at most {MOST_TOKENS:,} words and signs.", line=1, kind="too_large"))
    for extra in islice(_STATEMENT.finditer(text), limits.STEPS, None):
        line = text.count("\n", 0, extra.start()) + 1
        raise FormatError(Fault(f"A plan holds at most {limits.STEPS:,} steps.", line=line, kind="too_large"))


def _between_markers(text: str) -> str:
    """What counts of the text, on the lines where it stood."""
    begin = start.end() if (start := _START.search(text)) else 0
    end = found.start() if (found := _END.search(text, begin)) else len(text)
    return "\n" * text.count("\n", 0, begin) + text[begin:end]


def _syntax_fault(error: UnexpectedInput, text: str, reading: Any) -> Fault:
    if getattr(getattr(error, "token", None), "type", None) == "$END":
        line = text.count("\n", 0, text.rfind("@PARALLEL")) + 1
        return Fault("This @PARALLEL block needs a closing brace on a line of its own.", line=line, column=1)
    rest = text[error.pos_in_stream :].partition("\n")[0]
    names = {name for name in reading.choices() if name.isupper()} - {"$END"}
    literal = {
        each.name: each.pattern.value if each.pattern.value.isalpha() else f"“{each.pattern.value}”"
        for each in reading.lexer_thread.lexer.root_lexer.terminals
        if each.pattern.type == "str"
    }
    wanted = sorted({_EXPECTED.get(name) or literal.get(name, "") for name in names} - {""}, key=lambda s: (len(s), s))
    if rest.startswith('"') and '"' not in text[(error.pos_in_stream or 0) + 1 :]:
        message = "This quote is never closed."
    elif text[: error.pos_in_stream].endswith('\\"'):
        message = "A backslash doesn't escape a quote. Put single quotes around text that holds double ones."
    else:
        found = f"“{rest[:30]}”" if rest else "the end of the line"
        message = f"This is not valid LTP: found {found}, expected {' or '.join(wanted)}."
    return Fault(message, line=error.line, column=error.column)


@v_args(inline=True)
class _FullForm(Transformer_NonRecursive):
    def __init__(self, source: str) -> None:
        super().__init__(visit_tokens=False)
        self.source = source

    def program(self, *items: Statement | list[Statement]) -> list[Statement]:
        return [each for item in items for each in (item if isinstance(item, list) else [item])]

    @v_args(inline=True, meta=True)
    def block(self, meta: Any, *members: Statement) -> list[Statement]:
        for member in members:
            member.block = meta.line
        return list(members)

    @v_args(inline=True, meta=True)
    def statement(
        self, meta: Any, label: Token | None, loop: Loop | None, guard: Condition | None, made: Statement, handler: Any
    ) -> Statement:
        made.label, made.line, made.column, made.loop, made.guard = (
            str(label or ""),
            meta.line,
            meta.column,
            loop,
            guard,
        )
        text = self.source[meta.start_pos : meta.end_pos]
        made.text = text.partition(":")[2].strip() if label else text
        made.on_fail, made.on_fail_value = handler or (None, "")
        return made

    def loop(self, variable: Token, source: Token) -> Loop:
        return Loop(variable[1:], str(source))

    def guard(self, condition: Condition) -> Condition:
        return condition

    def emptiness(self, operator: Token, path: Token) -> Condition:
        return Condition(str(path), str(operator))

    def condition(self, path: Token, operator: Token | None, operand: Argument | None) -> Condition:
        if operand and not operand.quoted and re.search(r"(?i:\s(?:and|or)\s+\$)|&&|\|\|", operand.text):
            message = "A condition makes one comparison. Use two ?IF lines, or quote this if it is text."
            raise FormatError(Fault(message, line=path.line, column=path.column))
        return Condition(str(path), str(operator or "NOT_EMPTY"), operand.text if operand else "")

    def jump(self, label: Token) -> Statement:
        return Statement(action="GOTO", target=str(label))

    def message(self, keyword: Token, text: Token) -> Statement:
        return Statement(action=str(keyword), arguments=(self.quoted(text),))

    def handler(self, keyword: Token, value: Token | None) -> tuple[str, str]:
        return keyword.lstrip("@").upper(), value[1:-1] if value and value.type == "QUOTED" else str(value or "")

    def call(self, tool: Token, arguments: Any, output: Token | None, cast: Token | None) -> Statement:
        return Statement(
            action=str(tool), arguments=arguments or (), output=output and output[1:], cast=cast and str(cast)
        )

    def arguments(self, *arguments: Argument) -> tuple[Argument, ...]:
        return arguments

    def argument(self, name: Token | None, value: Argument) -> Argument:
        return value._replace(name=name and str(name))

    def quoted(self, token: Token) -> Argument:
        return Argument(None, token[1:-1], True)

    @v_args(meta=True)
    def text(self, meta: Any, tokens: Any) -> Argument:
        return Argument(None, self.source[meta.start_pos : meta.end_pos], False)
