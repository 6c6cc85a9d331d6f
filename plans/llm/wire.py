"""One request to a Chat Completions server. Importing `openai` takes a second, so only a call loads this module."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import count
from threading import Lock
from typing import Any

import httpx2
import openai

from plans.llm.endpoints import Endpoint
from plans.llm.errors import ModelError, Unserved
from plans.outbound import retry_after

_HINTS = {
    401: " Check the API key.",
    403: " Check the API key.",
    404: " Check the model's name, and that the endpoint ends in /v1.",
}
CALLS_PER_CLIENT = 16
_in_lane: Counter[int] = Counter()
_choosing = Lock()
_tls = cache(httpx2.create_ssl_context)


@dataclass
class Reply:
    text: str = ""
    thoughts: str = ""
    refusal: str = ""
    finish_reason: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)

    def add(self, chunk: dict[str, Any]) -> None:
        """Take in a whole reply, or one piece of a streamed one."""
        self.usage = dict(chunk.get("usage") or self.usage)
        for choice in (chunk.get("choices") or [])[:1]:
            message = choice.get("delta") or choice.get("message") or {}
            content = message.get("content") or ""
            self.text += content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            self.thoughts += message.get("reasoning_content") or message.get("reasoning") or ""
            self.refusal += message.get("refusal") or ""
            self.finish_reason = choice.get("finish_reason") or self.finish_reason


@lru_cache(maxsize=256)
def _client(base_url: str, api_key: str, lane: int) -> openai.OpenAI:
    # Its own retries would go unbudgeted. Local servers want no key, but the client insists on one.
    http = openai.DefaultHttpxClient(verify=_tls())
    return openai.OpenAI(base_url=base_url, api_key=api_key or "none", max_retries=0, http_client=http)


@contextmanager
def _client_for(endpoint: Endpoint) -> Iterator[openai.OpenAI]:
    """A client searches all its connections, under one lock, several times a request. So each gets only a few."""
    with _choosing:
        lane = next(lane for lane in count() if _in_lane[lane] < CALLS_PER_CLIENT)
        client = _client(endpoint.base_url, endpoint.api_key, lane)
        _in_lane[lane] += 1
    try:
        yield client
    finally:
        with _choosing:
            _in_lane[lane] -= 1


def send(endpoint: Endpoint, body: dict[str, Any], timeout: float, on_text: Callable[[str], None] | None) -> Reply:
    """Raises `Unserved` if the server did no work, and `ModelError` if it may have."""
    try:
        with _client_for(endpoint) as client:
            # Plain dictionaries cost a fraction of the typed call's CPU, and bear the fields that other servers add.
            response = client.post(
                "/chat/completions",
                cast_to=httpx2.Response,
                body=body,
                options={"timeout": httpx2.Timeout(timeout, connect=min(timeout, 10))},
                stream=body.get("stream", False),
            )
            try:
                return _read(endpoint, client, response, time.monotonic() + timeout, on_text)
            finally:
                response.close()
    except openai.APIStatusError as error:
        raise _refusal(endpoint, error.status_code, error.body, error.response.headers) from None
    except (openai.APIError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
        if isinstance(
            cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol | httpx2.InvalidURL
        ):
            raise Unserved(f"The model {endpoint} can't be reached: {cause}. Is its server running?") from None
        if isinstance(cause, httpx2.TimeoutException):
            raise ModelError(f"The model {endpoint} timed out after {timeout:.3g} s.") from None
        raise ModelError(f"The model {endpoint} broke off its reply: {_masked(endpoint, cause)}") from None


def _read(
    endpoint: Endpoint,
    client: openai.OpenAI,
    response: httpx2.Response,
    deadline: float,
    on_text: Callable[[str], None] | None,
) -> Reply:
    reply = Reply()
    try:
        if "text/event-stream" not in response.headers.get("content-type", ""):
            response.read()
            whole = response.json()
            if whole.get("error"):  # Some gateways report a failure with status 200.
                raise _refusal(endpoint, 502, whole["error"], response.headers)
            reply.add(whole)
            return reply
        for chunk in openai.Stream[Any](cast_to=object, response=response, client=client):
            reply.add(chunk)
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("The reply went on for too long.")
            if on_text:
                on_text(reply.text)
    except ValueError, TypeError, AttributeError:
        message = f"The reply of {endpoint} is not a chat completion. Check that the endpoint ends in /v1."
        raise ModelError(message, permanent=True) from None
    return reply


def _refusal(endpoint: Endpoint, status: int, body: Any, headers: httpx2.Headers) -> Unserved:
    said = _masked(endpoint, body.get("message", body) if isinstance(body, dict) else body)[:400].rstrip(".")
    message = f"The model {endpoint} answered with status {status}: {said}.{_HINTS.get(status, '')}"
    return Unserved(message, status, str(body), retry_after(headers))


def _masked(endpoint: Endpoint, said: object) -> str:
    return str(said).replace(endpoint.api_key, "[key]") if len(endpoint.api_key) >= 8 else str(said)
