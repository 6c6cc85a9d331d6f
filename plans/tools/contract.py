"""`@tool`: one typed function becomes a tool."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints, overload

from pydantic import ConfigDict, Field, PlainValidator, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, WithJsonSchema

from plans.errors import Refusal
from plans.format.references import Bound
from plans.format.tooling import Args, ToolSpec
from plans.tools.context import ToolContext
from plans.tools.outcomes import ToolError


def _bound(value: Any) -> Bound:
    if not isinstance(value, str):
        raise ValueError("Input should be text")
    return value if isinstance(value, Bound) else Bound(value)


#: Python source, with references bound as values.
Code = Annotated[Bound, PlainValidator(_bound), WithJsonSchema({"type": "string", "format": "python"})]
#: SQL, with references bound as parameters.
Sql = Annotated[Bound, PlainValidator(_bound), WithJsonSchema({"type": "string", "format": "sql"})]
#: A URL, with references percent-encoded.
Url = Annotated[str, WithJsonSchema({"type": "string", "format": "uri"})]


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool(ToolSpec):
    call: Callable[[Args, ToolContext], Any]
    takes_context: bool = True


#: Every tool that an imported module has declared, by name.
declared: dict[str, Tool] = {}


@overload
def tool[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def tool[F: Callable[..., Any]](*, name: str | None = None, **traits: Any) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, name: str | None = None, **traits: Any) -> Any:
    """Declare a function as a tool. `traits` are the fields of `ToolSpec`: `effect`, `untrusted`, `timeout`…"""

    def declare[F: Callable[..., Any]](function: F) -> F:
        made = from_function(function, name or function.__name__, **traits)
        declared[made.name] = made
        return function

    return declare(function) if function else declare


class WithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def from_function(function: Callable[..., Any], name: str, **traits: Any) -> Tool:
    hints = get_type_hints(function, include_extras=True)
    signature = inspect.signature(function).parameters
    context_names = [each for each in signature if hints.get(each) is ToolContext]
    named = [p for p in signature.values() if p.name not in context_names and p.kind is not p.VAR_KEYWORD]
    open_ended = len(named) + len(context_names) < len(signature)
    # Aliases let a parameter have any name, `schema` and `json` included.
    fields: dict[str, Any] = {
        f"p_{p.name}": (hints.get(p.name, Any), Field(... if p.default is p.empty else p.default, alias=p.name))
        for p in named
    }
    config = ConfigDict(extra="allow" if open_ended else "forbid", coerce_numbers_to_str=True)
    model = create_model(name, __config__=config, **fields)

    def call(args: Args, context: ToolContext) -> Any:
        try:
            checked = model.model_validate(args)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            raise ToolError(f"The arguments don't fit {name}. {'; '.join(faults)}.", permanent=True) from None
        given = {p.name: getattr(checked, f"p_{p.name}") for p in named} | (checked.model_extra or {})
        try:
            result = function(**given, **dict.fromkeys(context_names, context))
        except Refusal as refusal:
            raise ToolError(str(refusal), permanent=True) from None
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    parameters = model.model_json_schema(schema_generator=WithoutTitles)
    del parameters["title"]
    description = inspect.getdoc(function) or name.replace("_", " ")
    traits.setdefault("returns", _schema_of(hints.get("return", Any)))
    traits["takes_context"] = bool(context_names)
    return Tool(name=name, description=description, parameters=parameters, call=call, **traits)


def _schema_of(annotation: Any) -> dict[str, Any] | None:
    try:
        return TypeAdapter(annotation).json_schema(schema_generator=WithoutTitles, mode="serialization") or None
    except PydanticUserError:
        return None  # A type that JSON Schema can't describe; the output is still checked when it is stored.
