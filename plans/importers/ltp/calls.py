"""An LTP call as a call of one of our tools."""

import re
from collections.abc import Mapping, Sequence
from textwrap import dedent
from typing import Any, NamedTuple

from plans.format.references import map_texts
from plans.format.tooling import ToolSpec
from plans.importers.literals import literal, takes_text
from plans.importers.ltp.program import VARIABLE, Argument, Statement
from plans.importers.ltp.variables import Reader

MOST_ROUNDS = 20
INPUT_NAMES = ("input", "data", "text", "content", "data1", "message")
#: The tools that we have under another name. The rest of LTP's have ours, and our parameters.
RENAMED = {"WEB_SEARCH": "search", "FETCH_PAGE": "fetch_url", "SET_WM": "set_value", "GET_WM": "get_value"}
#: What an agent may use: nothing that writes.
AGENT_TOOLS = ("search", "fetch_url", "calculate", "execute_code", "read_file", "search_files", "query_memory")


class Operation(NamedTuple):
    """A model call: its task, the parameters that are data, and the sentence that each other one adds."""

    task: str
    data: tuple[str, ...]
    options: dict[str, str]


OPERATIONS = {
    "LLM_EXTRACT": Operation("Extract from the data, and reply with that alone.", ("input",), {"target": "Extract: "}),
    "LLM_CLASSIFY": Operation(
        "Classify the data, and reply with the category alone.", ("input",), {"categories": "Categories: "}
    ),
    "LLM_SUMMARIZE": Operation(
        "Summarise the data.", ("input",), {"format": "Format: ", "max_length": "At most this many words: "}
    ),
    "LLM_GENERATE": Operation("Write a text from the data.", ("input",), {"format": "Format: "}),
    "LLM_TRANSLATE": Operation(
        "Translate the data, and reply with the translation alone.", ("input",), {"target_lang": "Into the language: "}
    ),
    "LLM_EVALUATE": Operation("Is the condition true of the data?", ("input",), {"condition": "Condition: "}),
    "LLM_ANALYZE": Operation("Analyse the data.", ("data1", "data2"), {"task": "Task: "}),
    "CONSENSUS": Operation("Merge the views in the data into one answer.", ("data1", "data2"), {"topic": "Topic: "}),
    "AGENT_CRITIQUE": Operation(
        "Criticise the data, and say how to improve it.", ("input",), {"criteria": "Criteria: "}
    ),
    "SELF_REFINE": Operation(
        "Improve the text in the data, and reply with the new text alone.", ("input",), {"goal": "Goal: ", "rounds": ""}
    ),
}
_REPLY_AS = {
    "int": "Reply with digits only.",
    "float": "Reply with a number only.",
    "bool": "Reply with true or false.",
    "list": "Reply with a JSON list only.",
    "json": "Reply with JSON only.",
}


class Call(NamedTuple):
    tool: str
    args: dict[str, Any]
    #: The JSON type of what it yields, if that is known.
    yields: str | None = None


def call_of(statement: Statement, reader: Reader, tools: Mapping[str, ToolSpec]) -> Call:
    name = statement.action.removeprefix("@").upper()
    if statement.steers:
        text = reader.template(" ".join(argument.text for argument in statement.arguments), as_text=True)
        if statement.loop:
            return Call("value", {"value": text})
        return Call("replan", {"reason": text}) if name == "RE-PLAN" else Call("finish", {"output": text})
    if name in OPERATIONS:
        return _model_call(statement, reader, name)
    if name == "EXEC_CODE":
        return _code_call(statement, reader)
    if name == "AGENT_SOLVE":
        return _agent_call(statement, reader, tools)
    ours = RENAMED.get(name, name.lower())
    tool = tools.get(ours) or next((each for key, each in tools.items() if key.lower() == ours), None)
    schemas = tool.parameters.get("properties", {}) if tool else {}
    args = {
        key: _argument(argument, reader, schemas.get(key), tool.formats.get(key) if tool else None)
        for key, argument in _named(statement, list(schemas)).items()
    }
    return Call(tool.name, args, (tool.returns or {}).get("type")) if tool else Call(ours, args)


def _named(statement: Statement, parameters: Sequence[str]) -> dict[str, Argument]:
    """Give each argument a parameter's name."""
    named: dict[str, Argument] = {}
    for argument in (each for each in statement.arguments if each.name):
        name = str(argument.name)
        if name in INPUT_NAMES and parameters and name not in parameters:
            written = {each.name for each in statement.arguments}
            choices = (*(each for each in parameters if each in INPUT_NAMES), parameters[0])
            name = next((each for each in choices if each not in written), name)
        if named.setdefault(name, argument) is not argument:
            raise statement.refusal("bad_arguments", f"The argument {name} is given twice.")
    loose = [each for each in statement.arguments if not each.name]
    spelt = ["input"] if len(loose) == 1 else ["message", *(f"data{n}" for n in range(1, len(loose)))]
    fits = not parameters or (len(loose) > 1 and set(spelt) <= set(parameters))
    free = [name for name in (spelt if fits else parameters) if name not in named]
    if len(loose) > len(free):
        message = (
            f"{statement.action} takes {', '.join(parameters or spelt)}. Put quotes around text that is one value."
        )
        raise statement.refusal("bad_arguments", message)
    return dict(zip(free, loose, strict=False)) | named


def _argument(argument: Argument, reader: Reader, schema: Any = None, format: str | None = None) -> Any:
    text = argument.text
    if format == "uri" and VARIABLE.match(text) and not VARIABLE.fullmatch(text):
        # Inside a URL a reference is percent-encoded, so one that supplies the start needs the URL built first.
        return "{{ " + reader.add("url", "value", {"value": reader.template(text)}) + " }}"
    if format:
        return reader.template(text, unset='""' if format == "uri" else "null")
    if VARIABLE.fullmatch(text) or takes_text(schema):
        return reader.template(text, as_text=takes_text(schema))
    return map_texts(literal(text, schema, quoted=argument.quoted), reader.template)


def _only(statement: Statement, parameters: Sequence[str], required: str) -> dict[str, Argument]:
    named = _named(statement, parameters)
    if unknown := [name for name in named if name not in parameters]:
        message = f"{statement.action} has no argument {unknown[0]}. It takes {', '.join(parameters)}."
        raise statement.refusal("bad_arguments", message)
    if required not in named:
        raise statement.refusal("bad_arguments", f"{statement.action} needs the argument {required}.")
    return named


def _model_call(statement: Statement, reader: Reader, name: str) -> Call:
    operation = OPERATIONS[name]
    named = _only(statement, [*operation.data, *operation.options], operation.data[0])
    data = {key: _argument(named[key], reader) for key in operation.data if key in named}
    options = [
        lead + reader.template(named[key].text) for key, lead in operation.options.items() if lead and key in named
    ]
    args = {"task": "\n".join([operation.task, *options]), "data": data.get("input", data)}
    if name == "LLM_EVALUATE":
        return Call("llm", args | {"schema": {"type": "boolean"}}, "boolean")
    if name == "SELF_REFINE":
        rounds = named["rounds"].text if "rounds" in named else "3"
        if not re.fullmatch("[0-9]{1,2}", rounds) or not 1 <= int(rounds) <= MOST_ROUNDS:
            raise statement.refusal("bad_arguments", f"rounds is a number from 1 to {MOST_ROUNDS}.")
        for number in range(1, int(rounds)):
            args = args | {"data": "{{ " + reader.add(f"round_{number}", "llm", args) + " }}"}
    if statement.cast in _REPLY_AS:
        args = args | {"task": f"{args['task']}\n{_REPLY_AS[statement.cast]}"}
    return Call("llm", args, "string")


def _code_call(statement: Statement, reader: Reader) -> Call:
    named = _only(statement, ["code", "language"], "code")
    code = dedent(named["code"].text).strip()
    if "language" in named and named["language"].text.lower() not in ("python", "python3", "py"):
        raise statement.refusal("bad_arguments", "@EXEC_CODE runs only Python.")
    if VARIABLE.fullmatch(code):
        raise statement.refusal("bad_arguments", "A variable is a value and is never run as code. Write the code out.")
    # `execute_code` prefers a last expression, or a variable `result`, to what was printed.
    if "print(" in code and ("result" in code or not code.rpartition("\n")[2].startswith("print(")):
        code += "\nresult = None  # Yield what was printed."
    return Call("execute_code", {"code": reader.template(code, unset="null")})


def _agent_call(statement: Statement, reader: Reader, tools: Mapping[str, ToolSpec]) -> Call:
    named = _only(statement, ["goal", "agent", "max_turns"], "goal")
    role = f"\nAct as this kind of agent: {named['agent'].text}" if "agent" in named else ""
    args = {
        "task": reader.template(named["goal"].text + role, as_text=True),
        "tools": [n for n in AGENT_TOOLS if n in tools],
    }
    if "max_turns" in named:
        args["max_calls"] = _argument(named["max_turns"], reader, {"type": "integer"})
    return Call("agent", args)
