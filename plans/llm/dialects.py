"""How a request is spelled for a server, learned from what the server refuses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from plans.llm.endpoints import Endpoint
from plans.llm.errors import Unserved
from plans.llm.strict import tighten
from plans.llm.text import Message

_TOO_LONG = re.compile(r"context.(length|size|window)|maximum context|prompt is too long")
_CAP_LIMIT = re.compile(
    r"(?:at most|less than or equal to|<=|range of \w+ is \[1,|maximum (?:value )?(?:is|of))\W*(\d+)"
)


@dataclass(frozen=True)
class Dialect:
    #: The names left to try for the output cap. Some servers silently ignore the newer one, so it comes second.
    caps: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    #: The ways left to ask for JSON, best first.
    formats: tuple[str, ...] = ("schema", "strict", "json_object", "prompt")
    longest_reply: int | None = None
    temperature: bool = True
    stream: bool = True
    stream_options: bool = True
    system_role: bool = True

    @classmethod
    def first_guess(cls, endpoint: Endpoint) -> Self:
        return cls(cls.caps[::-1], cls.formats[1:]) if endpoint.is_openai else cls()

    def request(
        self, model: str, messages: Sequence[Message], schema: dict[str, Any] | None, stream: bool
    ) -> dict[str, Any]:
        """The body, but for the output cap, which the budget decides."""
        if not self.system_role and messages[0]["role"] == "system":
            opening = f"{messages[0]['content']}\n\n{messages[1]['content']}"
            messages = [{"role": "user", "content": opening}, *messages[2:]]
        body: dict[str, Any] = {"model": model, "messages": messages}
        if self.temperature:
            body["temperature"] = 0
        if stream and self.stream:
            body |= {"stream": True} | ({"stream_options": {"include_usage": True}} if self.stream_options else {})
        if schema is not None and self.formats[0] == "json_object":
            body["response_format"] = {"type": "json_object"}
        elif schema is not None and self.formats[0] != "prompt":
            form = {"strict": True, "schema": tighten(schema)} if self.formats[0] == "strict" else {"schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", **form}}
        return body

    def after(self, refusal: Unserved, body: dict[str, Any]) -> Self | None:
        """The spelling to try next, or None if spelling is not what the server minds."""
        said = refusal.detail.lower()
        about_format = any(word in said for word in ("response_format", "schema", "grammar"))
        if not (refusal.status in (400, 422) or (refusal.status in (500, 501) and about_format)):
            return None
        if _TOO_LONG.search(said):
            return None
        if self.caps[0] in said:
            if (limit := _CAP_LIMIT.search(said)) and 0 < int(limit[1]) < body[self.caps[0]]:
                return replace(self, longest_reply=int(limit[1]))
            return replace(self, caps=self.caps[1:]) if self.caps[1:] else None
        for option in ("temperature", "stream_options", "stream"):
            if option in body and re.search(rf"\b{option}(ing)?\b", said):
                off: dict[str, Any] = {option: False}
                return replace(self, **off)
        if self.system_role and "system" in said and "role" in said:
            return replace(self, system_role=False)
        return replace(self, formats=self.formats[1:]) if "response_format" in body else None
