"""The short form: one command a line."""

from typing import Any

from lark import Token, Transformer, v_args

from plans.importers.ltp.program import Argument, Condition, Loop, Statement

#: What each verb stands for, and its words: `$` is a variable's name, `*` takes all the words that are left over.
_VERBS = {
    "search": ("@WEB_SEARCH", "*"),
    "fetch": ("@FETCH_PAGE", "."),
    "read": ("@READ_FILE", "*"),
    "write": ("@WRITE_FILE", ".$"),
    "edit": ("@EDIT_FILE", "..."),
    "exec": ("@EXEC_CODE", "*"),
    "memory": ("@QUERY_MEMORY", ".."),
    "store": ("@STORE_FACT", ".."),
    "set": ("@SET_WM", ".*"),
    "get": ("@GET_WM", "."),
    **{
        verb: (f"@LLM_{verb.upper()}", "$*")
        for verb in ("extract", "classify", "summarize", "evaluate", "generate", "translate")
    },
    "analyze": ("@LLM_ANALYZE", "$$*"),
    "consensus": ("@CONSENSUS", "$$*"),
    "critique": ("@AGENT_CRITIQUE", "$*"),
    "self_refine": ("@SELF_REFINE", "$.."),
    "agent": ("@AGENT_SOLVE", "*"),
    "respond": ("@RESPOND", ""),
    "replan": ("RE-PLAN", "*"),
    "terminate": ("TERMINATE", "*"),
}
_EMPTINESS = {"empty": "IS_EMPTY", "notempty": "NOT_EMPTY"}


def _word(token: Token | None) -> str:
    return token[1:-1] if token and token.type == "QUOTED" else str(token or "")


def _variable(name: str) -> str:
    return "$" + name.removeprefix("$")


@v_args(inline=True)
class ShortForm(Transformer):
    def __init__(self, source: str) -> None:
        super().__init__(visit_tokens=False)
        self.source = source
        self.known: set[str] = set()

    def short_program(self, *statements: Statement) -> list[Statement]:
        for number, statement in enumerate(statements, 1):
            statement.label = f"S{number}"
        return list(statements)

    @v_args(inline=True, meta=True)
    def short_line(
        self, meta: Any, loop: Loop | None, guard: Condition | None, verb: Token, tokens: list[Token], *rest: Any
    ) -> Statement:
        output, cast, handler = rest
        action, slots = _VERBS.get(verb, (f"@{verb.upper()}", ""))
        made = Statement(action=action, line=meta.line, column=meta.column, loop=loop, guard=guard)
        made.text = self.source[meta.start_pos : meta.end_pos]
        made.arguments = self._arguments(tokens, slots, made)
        made.output, made.cast = output and output.removeprefix("$"), cast and str(cast)
        made.on_fail, made.on_fail_value = handler or (None, "")
        if made.output:
            self.known.add(made.output)
        return made

    def _arguments(self, tokens: list[Token], slots: str, statement: Statement) -> tuple[Argument, ...]:
        arguments: list[Argument] = []
        for place, token in enumerate(tokens):
            slot, text, quoted = slots[place : place + 1], _word(token), token.type == "QUOTED"
            if slot == "*":
                return (*arguments, Argument(None, " ".join(map(_word, tokens[place:])), quoted))
            name = text.partition(".")[0]
            # What `respond` is given is a variable if there is one of that name, and a word otherwise.
            known = statement.responds and (name in self.known or (statement.loop and name == statement.loop.variable))
            arguments.append(Argument(None, _variable(text) if not quoted and (slot == "$" or known) else text, quoted))
        return tuple(arguments)

    def short_loop(self, variable: Token, source: Token) -> Loop:
        return Loop(variable.removeprefix("$"), _variable(source))

    def short_test(self, path: Token, operator: Token, operand: Token | None) -> Condition:
        if operator in _EMPTINESS:
            return Condition(_variable(path), _EMPTINESS[operator])
        return Condition(_variable(path), str(operator), _word(operand))

    def short_tokens(self, *tokens: Token) -> list[Token]:
        return list(tokens)

    def short_handler(self, keyword: Token, value: Token | None) -> tuple[str, str]:
        return keyword.upper(), _word(value)
