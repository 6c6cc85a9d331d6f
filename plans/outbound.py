"""The one way out for HTTP from tools and webhooks: public addresses only, within a size and a time."""

import logging
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from threading import Event
from time import time
from typing import Any

import httpx2
from django.conf import settings

from plans.tools import OutcomeUnknown, ToolError
from plans.tools.watchdog import watching

REPLY_BYTES = 10_000_000
REDIRECTS = 10
CONNECT_SECONDS = 10
USER_AGENT = "Planner/0.1 (self-hosted plan runner)"
_NAT64 = ip_network("64:ff9b::/96")
_HARMLESS_HEADERS = ("host", "accept", "accept-encoding", "accept-language", "user-agent")

# It logs each URL, and a URL may hold a secret.
logging.getLogger("httpx2").setLevel(logging.WARNING)
logging.getLogger("httpcore2").setLevel(logging.WARNING)


class Blocked(ToolError):
    """The guard refuses the URL. Nothing was sent to it."""

    def __init__(self, message: str) -> None:
        super().__init__(message, permanent=True)


def request(
    method: str,
    url: str,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    params: Mapping[str, Any] | None = None,
    content: bytes | str | None = None,
    json: Any = None,
    max_bytes: int = REPLY_BYTES,
    truncate: bool = False,
    follow_redirects: bool = True,
    leaks: Callable[[str], bool] = lambda url: False,
    cancelled: Event | None = None,
) -> httpx2.Response:
    """Send one request and read the whole reply, whatever its status, within `timeout` seconds in all.

    A reply over `max_bytes` is an error, unless `truncate` keeps its start. A redirect to another host gets none of
    the caller's headers, and is refused if it would get the body or if `leaks` says so of its URL. One that would turn
    a write into a GET is returned as it is: the reply to that GET would say nothing of the write.

    Raises `Blocked`, `OutcomeUnknown` if the request left and no reply came, or else `ToolError`.
    """
    target = parse_url(url)
    target = target.copy_merge_params(params) if params else target
    sockets: list[socket.socket] = []
    sent = False

    def trace(event: str, info: dict[str, Any]) -> None:
        nonlocal sent
        if event == "connection.connect_tcp.complete":
            # A duplicate, because TLS takes the original over.
            sockets.append(stack.enter_context(info["return_value"].get_extra_info("socket").dup()))
        sent = sent or event.endswith("send_request_headers.started")

    def hang_up() -> None:
        if sockets:
            sockets[-1].shutdown(socket.SHUT_RDWR)

    limits = httpx2.Timeout(timeout + 1, connect=min(timeout, CONNECT_SECONDS))
    with ExitStack() as stack:
        client = stack.enter_context(
            httpx2.Client(transport=Guard(), headers={"User-Agent": USER_AGENT}, timeout=limits, trust_env=False)
        )
        watch = stack.enter_context(watching(timeout, cancelled, hang_up))
        try:
            outgoing = client.build_request(
                method, target, headers=headers, content=content, json=json, extensions={"trace": trace}
            )
        except (TypeError, ValueError) as error:
            raise ToolError(f"The request can't be written: {error}.", permanent=True) from None
        try:
            for _ in range(REDIRECTS + 1):
                reply = client.send(outgoing, stream=True)
                stack.callback(reply.close)
                if not (follow_redirects and reply.next_request and reply.next_request.method == outgoing.method):
                    whole = _read(reply, max_bytes, truncate)
                    if watch.reason:  # A reply without a length just seems to end when its socket is shut.
                        raise httpx2.ReadError(watch.reason)
                    return whole
                reply.close()
                outgoing = _redirected(outgoing, reply.next_request, leaks)
            raise ToolError(f"{target.host} redirected more than {REDIRECTS} times.", permanent=True)
        except (httpx2.LocalProtocolError, httpx2.InvalidURL) as error:
            raise ToolError(f"The request to {target.host} is not valid HTTP: {error}.", permanent=True) from None
        except httpx2.RequestError as error:
            cause = watch.reason or f"failed: {str(error).rstrip('.') or type(error).__name__}"
            if sent:
                raise OutcomeUnknown(f"The request to {outgoing.url.host} got no whole reply. It {cause}.") from None
            raise ToolError(f"The connection to {outgoing.url.netloc.decode()} {cause}.") from None


def require_success(reply: httpx2.Response, redact: Callable[[str], str] = str) -> httpx2.Response:
    """Fail on any status but 2xx. Only one that says "later" is worth a retry."""
    if reply.is_success:
        return reply
    # Secrets are hidden before the cut: half of one would no longer be recognised.
    status, said = reply.status_code, " ".join(redact(reply.text[:100_000]).split())
    raise ToolError(
        f"{reply.url.host} answered {status} {reply.reason_phrase}" + (f": {said[:500]}" if said else "."),
        permanent=status < 500 and status not in (404, 408, 409, 423, 425, 429),
        retry_after=retry_after(reply.headers),
    )


def retry_after(headers: httpx2.Headers) -> float | None:
    """The seconds for which a server asks to be left alone, which it gives as a number or a date."""
    said = headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(said))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(said).timestamp() - time())
    return None


def parse_url(url: str | httpx2.URL) -> httpx2.URL:
    try:
        parsed = httpx2.URL(str(url).strip())
        if parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 65536:
            return parsed
    except httpx2.InvalidURL, UnicodeError:
        pass
    shown = repr(str(url)) if len(str(url)) <= 500 else "That"  # Cut short, a secret in it wouldn't be recognised.
    raise Blocked(f"{shown} is not a URL that starts with http:// or https:// and a host.")


def addresses(url: str | httpx2.URL) -> list[str]:
    """Look a URL's host up, and refuse it if any of its addresses is private and not allowed."""
    url = parse_url(url)
    host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
    try:
        found = list(dict.fromkeys(str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)))
    except (OSError, UnicodeError) as error:
        raise ToolError(f"The host {host} can't be found: {error}.") from None
    for address in found:
        if not is_allowed(host, port, ip_address(address), settings.PLANNER_PRIVATE_HOSTS):
            raise Blocked(
                f"{url.netloc.decode()} is a private address and not allowed. "
                "An operator can list it in PLANNER_PRIVATE_HOSTS."
            )
    return found


def is_allowed(host: str, port: int, address: IPv4Address | IPv6Address, private_hosts: list[str]) -> bool:
    """Whether an address is public, or is listed by name, address or network, with or without its port."""
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        address = inner or address
    site_local = isinstance(address, IPv6Address) and address.is_site_local
    if address.is_global and not (address.is_multicast or address.is_reserved or site_local):
        return True
    names = {host.lower().rstrip("."), str(address), f"[{address}]"}
    names |= {f"{name}:{port}" for name in names}
    for entry in private_hosts:
        with suppress(ValueError):  # Not a network.
            if entry.lower() in names or address in ip_network(entry, strict=False):
                return True
    return False


def pinned(request: httpx2.Request) -> Iterator[httpx2.Request]:
    """The request aimed at each checked address in turn, so that a second look-up can't give another one."""
    extensions = {**request.extensions, "sni_hostname": request.url.raw_host.decode()}
    for address in addresses(request.url):
        url = request.url.copy_with(host=address)
        yield httpx2.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=extensions)


@cache
def tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class Guard(httpx2.HTTPTransport):
    def __init__(self) -> None:
        # Connections are pooled by address, and one that TLS checked for one name must not serve another.
        super().__init__(verify=tls(), limits=httpx2.Limits(max_keepalive_connections=0))

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        *first, last = pinned(request)
        for each in first:
            try:
                return super().handle_request(each)
            except httpx2.ConnectError, httpx2.ConnectTimeout:
                continue
        return super().handle_request(last)


def _redirected(before: httpx2.Request, after: httpx2.Request, leaks: Callable[[str], bool]) -> httpx2.Request:
    old, new = before.url, parse_url(after.url)
    upgrade = (old.scheme, new.scheme, old.port, new.port) == ("http", "https", None, None)
    if old.host != new.host or not (upgrade or (old.scheme, old.port) == (new.scheme, new.port)):
        if after.method not in ("GET", "HEAD") or "Content-Length" in after.headers or leaks(str(new)):
            raise Blocked(f"{old.host} redirects to {new.netloc.decode()}, and what was sent is not for another host.")
        for name in set(after.headers) - set(_HARMLESS_HEADERS):
            del after.headers[name]
    return after


def _read(reply: httpx2.Response, max_bytes: int, truncate: bool) -> httpx2.Response:
    body = bytearray()
    for chunk in reply.iter_bytes():  # Counted after decompression, which the client does a piece at a time.
        body += chunk
        if len(body) > max_bytes:
            if truncate:
                break
            raise ToolError(
                f"The {reply.status_code} reply of {reply.url.host} is over the limit of {max_bytes / 1e6:g} MB.",
                permanent=True,
            )
    whole = httpx2.Response(
        reply.status_code, content=bytes(body[:max_bytes]), request=reply.request, extensions=reply.extensions
    )
    whole.headers = reply.headers
    return whole
