"""A loopback HTTP server that keeps what is posted to it: a webhook's receiver, or a collector of traces."""

import json
import queue
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Posted:
    path: str
    headers: dict
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts = queue.Queue()
        #: The next replies, each (status, headers, text). After them it answers 200.
        self.replies = []
        #: Requests to /hang wait for this.
        self.released = threading.Event()

    def next(self, timeout=30):
        return self.posts.get(timeout=timeout)

    def all(self):
        return [self.next() for _ in range(self.posts.qsize())]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, text = self.server.replies.pop(0) if self.server.replies else (200, {}, "")
        self.server.posts.put(Posted(self.path, {name.lower(): value for name, value in self.headers.items()}, body))
        if self.path == "/hang":
            self.server.released.wait()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST

    def log_message(self, *args):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()
