"""Loopback web servers: a scripted site, and a Wikipedia that speaks the MediaWiki API."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import parse_qsl, urlsplit

import pytest

ARTICLES = {
    "Guido van Rossum": "Guido van Rossum (born 31 January 1956) is a Dutch programmer, the creator of the Python "
    "programming language.",
    "Python (programming language)": "Python is a general-purpose programming language, first released in 1991.",
    "Yukihiro Matsumoto": "Yukihiro Matsumoto (born 14 April 1965) is the Japanese designer of Ruby.",
}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes


@dataclass
class Reply:
    """`body` is bytes, text, an iterator of bytes to stream, or anything else to send as JSON."""

    body: object = b""
    status: int = 200
    headers: dict | None = None


class Site:
    """`routes` maps a path to a reply, or to a function of the request. One that gives None hangs up."""

    def __init__(self, routes=None):
        self.routes, self.requests, self.closed = routes or {}, [], Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                with suppress(OSError):
                    site.answer(self)

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.host}"
        Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, handler):
        url = urlsplit(handler.path)
        sent = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        request = Request(handler.command, url.path, dict(parse_qsl(url.query)), handler.headers, sent)
        self.requests.append(request)
        reply = self.routes.get(url.path, Reply("No such page", 404))
        if (reply := reply(request) if callable(reply) else reply) is None:
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body, headers = reply.body, {}
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        body = body.encode() if isinstance(body, str) else body
        if isinstance(body, bytes):
            body, headers["Content-Length"] = [body], len(body)
        handler.send_response(reply.status)
        for name, value in (headers | (reply.headers or {})).items():
            handler.send_header(name, value)
        handler.end_headers()
        for chunk in body:
            handler.wfile.write(chunk)

    def close(self):
        self.closed.set()
        self.server.shutdown()
        self.server.server_close()


class Wikipedia(Site):
    def __init__(self):
        self.articles = dict(ARTICLES)
        super().__init__({"/w/api.php": self.search})

    def search(self, request):
        wanted = set(re.findall(r"\w{4,}", request.query["gsrsearch"].lower()))
        scores = {t: len(wanted & set(re.findall(r"\w+", f"{t} {text}".lower()))) for t, text in self.articles.items()}
        titles = sorted(filter(scores.get, scores), key=scores.get, reverse=True)[: int(request.query["gsrlimit"])]
        pages = [
            {
                "title": t,
                "index": rank,
                "extract": self.articles[t],
                "fullurl": f"{self.url}/wiki/{t.replace(' ', '_')}",
            }
            for rank, t in enumerate(titles, 1)
        ]
        # As the real one does: pages are not in the order of their rank, and with none there is no `query`.
        return {"batchcomplete": True} | ({"query": {"pages": pages[::-1]}} if pages else {})


@pytest.fixture
def site():
    """Start loopback sites."""
    started = []

    def start(routes=None):
        started.append(Site(routes))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def wikipedia(settings):
    """For a server in another process, pass its `url` as PLANNER_WIKIPEDIA_URL."""
    server = Wikipedia()
    settings.PLANNER_WIKIPEDIA_URL = server.url
    yield server
    server.close()
