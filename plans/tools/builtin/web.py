"""Pages and HTTP APIs, through the outbound guard."""

import json
from collections.abc import Iterator
from typing import Any, Literal, TypedDict

import httpx2

from plans import documents, outbound, secrets
from plans.format.nesting import shallow
from plans.format.references import as_text, paths
from plans.format.tooling import Args
from plans.tools import Effect, OutcomeUnknown, ToolContext, ToolError, Url, tool

PAGE_BYTES = 25_000_000
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


class Reply(TypedDict):
    status: int
    headers: dict[str, str]
    body: Any


def _url_check(args: Args) -> Iterator[tuple[str, str]]:
    url = str(args["url"]).strip()
    if not url.startswith("{{") and not url.lower().startswith(("http://", "https://")):
        yield "url", "A URL starts with http:// or https://."
    elif not any(paths(url)):
        try:
            outbound.parse_url(url)
        except outbound.Blocked as error:
            yield "url", str(error)


def _effect(args: Args) -> Effect:
    return Effect.READ if args.get("method", "GET") in ("GET", "HEAD") else Effect.WRITE


@tool(effect=Effect.READ, untrusted=True, timeout=60, reach=lambda args: (), check=_url_check)
def fetch_url(url: Url, context: ToolContext) -> str:
    """Fetch a web page or a PDF. Yields its main text, without menus or markup."""
    reply = _send(context, "GET", url, max_bytes=PAGE_BYTES)
    host, kind = reply.url.host, _media_type(reply)
    if reply.content.startswith(b"%PDF-"):
        return documents.pdf_text(reply.content, f"The reply of {host}")
    if "html" in kind:
        return documents.html_text(reply.text if reply.charset_encoding else reply.content, f"The page from {host}")
    return _text(reply)


@tool(effect=_effect, untrusted=True, timeout=60, reach=lambda args: (), check=_url_check)
def http_request(
    url: Url,
    context: ToolContext,
    method: Method = "GET",
    headers: dict[str, str] | None = None,
    params: dict[str, Any] | None = None,
    body: Any = None,
    form: dict[str, Any] | None = None,
) -> Reply:
    """Call an HTTP API. Yields {status, headers, body}, with a JSON body parsed. An error status fails the step.

    `params` go into the query. A `body` that is not text is sent as JSON; `form` sends form fields instead.
    """
    if body is not None and form is not None:
        raise ToolError("Give either body or form.", permanent=True)
    defaults = {} if method in ("GET", "HEAD") else {"Idempotency-Key": context.idempotency_key}
    content = None
    if form is not None:
        defaults["Content-Type"], content = "application/x-www-form-urlencoded", str(httpx2.QueryParams(form))
    elif body is not None:
        kind = "text/plain; charset=utf-8" if isinstance(body, str) else "application/json"
        defaults["Content-Type"], content = kind, as_text(body)
    sent = {name.lower(): value for name, value in (*defaults.items(), *(headers or {}).items())}
    if "host" in sent:
        # Behind a shared front end it would pick another site than the one that the reviewer saw.
        raise ToolError("The Host header comes from the URL and can't be set.", permanent=True)
    reply = _send(context, method, url, headers=sent, params=params, content=content)
    return {"status": reply.status_code, "headers": dict(reply.headers), "body": _body(reply)}


def _send(context: ToolContext, method: str, url: str, **request: Any) -> httpx2.Response:
    def redact(text: str) -> str:
        return str(secrets.redact(text, context.namespace_id))

    limits: dict[str, Any] = {"timeout": context.timeout, "cancelled": context.abandoned}
    reply = outbound.request(method, url, leaks=lambda target: redact(target) != target, **limits, **request)
    if method in ("GET", "HEAD") or not reply.has_redirect_location:
        return outbound.require_success(reply, redact)
    if reply.status_code == 303:  # Done; the result is at its location.
        return reply
    moved = (
        f"{reply.url.host} answered the {method} with {reply.status_code}, a redirect to {reply.headers['Location']}."
    )
    # Servers answer 302 both for "done" and for "not here".
    raise OutcomeUnknown(moved) if reply.status_code == 302 else ToolError(f"{moved} Use that URL.", permanent=True)


def _media_type(reply: httpx2.Response) -> str:
    return reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()


def _text(reply: httpx2.Response) -> str:
    if "\0" in reply.text[:8000]:
        kind = _media_type(reply) or "binary data"
        raise ToolError(f"{reply.url.host} sent {kind}, which is not text or a PDF.", permanent=True)
    return reply.text.removeprefix("\ufeff")


def _body(reply: httpx2.Response) -> Any:
    # Whatever the reply holds, the request succeeded: failing now would have a write sent again.
    text = reply.text.removeprefix("\ufeff")
    if _media_type(reply).endswith("json") or text.lstrip().startswith(("{", "[")):
        try:
            return shallow(json.loads(text, parse_constant=str), inside=1)
        except ValueError, RecursionError:
            pass
    return None if "\0" in text[:8000] else text
