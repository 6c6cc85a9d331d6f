import gzip
import socket
from ipaddress import ip_address
from itertools import repeat
from threading import Event

import pytest

from plans import outbound
from plans.tools import OutcomeUnknown, ToolError
from tests.fakes.web import Reply


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1", "::",
     "::1", "fe80::1", "fd00::1", "fec0::1", "ff02::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1",
     "2002:a00:1::"],
)  # fmt: skip
def test_private_ranges_are_not_allowed(address):
    assert not outbound.is_allowed("shop.example", 80, ip_address(address), [])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_public_addresses_are_allowed(address):
    assert outbound.is_allowed("shop.example", 80, ip_address(address), [])


@pytest.mark.parametrize(
    ("entry", "allowed"),
    [("Wiki.Lan", True), ("wiki.lan:80", True), ("10.0.0.5", True), ("10.0.0.0/24", True), ("wiki.lan:81", False),
     ("10.0.1.0/24", False), ("lan", False), ("fd00::/8", False), ("wiki.lan/path", False)],
)  # fmt: skip
def test_an_operator_lists_names_addresses_or_networks(entry, allowed):
    assert outbound.is_allowed("wiki.lan", 80, ip_address("10.0.0.5"), [entry]) is allowed


def test_a_redirect_to_a_host_that_is_not_allowed_is_never_followed(site, settings):
    inner = site({"/": "private"})
    outer = site({"/": Reply(status=302, headers={"Location": inner.url})})
    settings.PLANNER_PRIVATE_HOSTS = [outer.host]
    for url in (inner.url, outer.url):
        with pytest.raises(outbound.Blocked, match="PLANNER_PRIVATE_HOSTS"):
            outbound.request("GET", url, timeout=5)
    assert (len(outer.requests), inner.requests) == (1, [])


def test_the_name_is_looked_up_once_and_the_checked_address_is_used(site, monkeypatch):
    shop, asked, look_up = site({"/": "hello"}), [], socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *a, **k: asked.append(host) or look_up("127.0.0.1", *a, **k)
    )
    named = shop.host.replace("127.0.0.1", "shop.example")
    assert outbound.request("GET", f"http://{named}/", timeout=5).text == "hello"
    assert (asked.count("shop.example"), shop.requests[0].headers["Host"]) == (1, named)


def test_headers_and_bodies_stay_with_their_host(site):
    other = site({"/": "there"})
    moved = {"/here": Reply(status=302, headers={"Location": "/away"})}
    first = site(moved | {"/away": Reply(status=307, headers={"Location": other.url})})
    assert outbound.request("GET", f"{first.url}/here", headers={"X-Key": "k"}, timeout=5).text == "there"
    assert [each.headers["X-Key"] for each in first.requests + other.requests] == ["k", "k", None]
    with pytest.raises(outbound.Blocked, match="another host"):
        outbound.request("POST", f"{first.url}/away", json={"key": "k"}, timeout=5)
    assert len(other.requests) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda _: Reply(repeat(b"x" * 65536)), "limit of 1 MB"),
        (lambda _: Reply(gzip.compress(bytes(3_000_000)), headers={"Content-Encoding": "gzip"}), "limit of 1 MB"),
        (Reply(status=302, headers={"Location": "/"}), "redirected more than 10"),
        (Reply(status=302, headers={"Location": "ftp://shop.example/"}), "not a URL"),
    ],
)
def test_endless_replies_fail(site, reply, message):
    with pytest.raises(ToolError, match=message):
        outbound.request("GET", site({"/": reply}).url, timeout=20, max_bytes=1_000_000)


def test_a_reply_that_drips_is_cut_off_by_the_time_limit_or_a_cancellation(site):
    slow = site({"/": lambda _: Reply(iter(lambda: None if slow.closed.wait(0.01) else b".", None))})
    with pytest.raises(OutcomeUnknown, match=r"timed out after 0\.2 s"):
        outbound.request("GET", slow.url, timeout=0.2)
    (cancelled := Event()).set()
    with pytest.raises(ToolError, match="cancelled"):
        outbound.request("GET", slow.url, timeout=3600, cancelled=cancelled)


def test_a_lost_reply_is_unknown_and_a_refused_connection_is_not(site):
    with pytest.raises(OutcomeUnknown):
        outbound.request("POST", site({"/": lambda _: None}).url, timeout=5)
    with socket.socket() as deaf, pytest.raises(ToolError, match="refused") as refused:
        deaf.bind(("127.0.0.1", 0))
        outbound.request("POST", f"http://127.0.0.1:{deaf.getsockname()[1]}", timeout=5)
    assert not isinstance(refused.value, OutcomeUnknown)
