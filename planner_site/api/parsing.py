"""JSON in and out."""

import json
from typing import IO, Any

from pydantic_core import from_json
from rest_framework.exceptions import ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import JSONRenderer

from plans.format import limits

#: A plan file at its limit still fits once it is escaped into a JSON string.
BODY_BYTES = 3 * limits.PLAN_BYTES + 100_000


class BoundedJson(BaseParser):
    media_type = "*/*"  # `curl -d` calls its JSON a form.

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read(BODY_BYTES + 1)
        if len(body) > BODY_BYTES:
            raise ParseError(
                f"The body is over the limit of {BODY_BYTES // 10**6} MB; a plan's is {limits.PLAN_BYTES // 10**6} MB."
            )
        try:
            # Unlike json.loads, this bounds nesting and refuses lone surrogates.
            data = from_json(body.decode("utf-8-sig"))
            json.dumps(data, allow_nan=False)  # NaN, and numbers such as 1e999 that overflow.
        except ValueError as error:
            raise ParseError(f"The body is not valid JSON: {error}.") from None
        if not isinstance(data, dict):
            raise ParseError("The body must be a JSON object.")
        return data


class WhateverIsAccepted(DefaultContentNegotiation):
    """There is one renderer, and a call for a file may well accept only the file's type."""

    def select_renderer(self, request: Any, renderers: Any, format_suffix: str | None = None) -> tuple[Any, str]:
        return renderers[0], renderers[0].media_type


class JsonReply(JSONRenderer):
    ensure_ascii = True  # Text from a tool may hold a lone surrogate, which UTF-8 can't carry.
