"""Web search: Tavily, Brave or SearXNG if one is set up, and otherwise Wikipedia."""

import re
from html import unescape
from typing import Annotated, Any, TypedDict

from django.conf import settings
from pydantic import Field

from plans import masking, outbound
from plans.format.footprint import host_of
from plans.tools import Effect, Reach, ToolContext, ToolError, tool


class Result(TypedDict):
    title: str
    url: str
    text: str


def _wikipedia(query: str, limit: int, context: ToolContext) -> list[Result]:
    params = {
        "action": "query",
        "format": "json",
        "formatversion": 2,
        "generator": "search",
        "gsrsearch": query[:300],  # Longer searches are refused.
        "gsrlimit": limit,
        "prop": "extracts|info",
        "inprop": "url",
        "exintro": 1,
        "explaintext": 1,
    }
    reply = _ask(context, "GET", f"{settings.PLANNER_WIKIPEDIA_URL}/w/api.php", params=params)
    if "error" in reply:  # It comes with the status 200.
        raise ToolError(f"Wikipedia refused the search: {reply['error']['info']}")
    pages = sorted(reply.get("query", {}).get("pages", []), key=lambda page: page["index"])
    return [{"title": page["title"], "url": page["fullurl"], "text": page.get("extract", "")} for page in pages]


def _tavily(query: str, limit: int, context: ToolContext) -> list[Result]:
    headers = {"Authorization": f"Bearer {settings.TAVILY_API_KEY}"}
    reply = _ask(
        context, "POST", f"{settings.TAVILY_URL}/search", headers=headers, json={"query": query, "max_results": limit}
    )
    return [{"title": hit["title"], "url": hit["url"], "text": hit["content"]} for hit in reply["results"]]


def _brave(query: str, limit: int, context: ToolContext) -> list[Result]:
    headers = {"X-Subscription-Token": settings.BRAVE_API_KEY, "Accept": "application/json"}
    reply = _ask(
        context, "GET", f"{settings.BRAVE_URL}/res/v1/web/search", headers=headers, params={"q": query, "count": limit}
    )
    hits = (reply.get("web") or {}).get("results", [])
    return [{"title": _plain(h["title"]), "url": h["url"], "text": _plain(h.get("description", ""))} for h in hits]


def _searxng(query: str, limit: int, context: ToolContext) -> list[Result]:
    reply = _ask(context, "GET", f"{settings.SEARXNG_URL}/search", params={"q": query, "format": "json"})
    return [{"title": hit["title"], "url": hit["url"], "text": hit.get("content") or ""} for hit in reply["results"]]


def _ask(context: ToolContext, method: str, url: str, **request: Any) -> Any:
    reply = outbound.request(method, url, timeout=context.timeout, cancelled=context.abandoned, **request)
    keys = {"search_key": settings.TAVILY_API_KEY or settings.BRAVE_API_KEY}
    return outbound.require_success(reply, lambda text: masking.hide(text, keys)).json()


def _plain(marked: str) -> str:
    return unescape(re.sub(r"</?strong>", "", marked))


def _engine() -> tuple[Any, str]:
    if settings.TAVILY_API_KEY:
        return _tavily, settings.TAVILY_URL
    if settings.BRAVE_API_KEY:
        return _brave, settings.BRAVE_URL
    if settings.SEARXNG_URL:
        return _searxng, settings.SEARXNG_URL
    return _wikipedia, settings.PLANNER_WIKIPEDIA_URL


@tool(effect=Effect.READ, untrusted=True, timeout=30, reach=lambda args: [Reach("host", host_of(_engine()[1]))])
def search(
    query: Annotated[str, Field(pattern=r"\S")], context: ToolContext, limit: Annotated[int, Field(ge=1, le=20)] = 5
) -> list[Result]:
    """Search the web with a few keywords. Yields a list of {title, url, text}, best first."""
    engine, url = _engine()
    try:
        return engine(query, limit, context)[:limit]
    except AttributeError, KeyError, TypeError, ValueError:
        raise ToolError(f"The reply of {host_of(url)} is not a list of search results.") from None
