"""The far side of the `knock_*` tools: it counts what arrives, which is the only proof of what was repeated."""

import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

from tests.fakes.loopback import Loopback


class Knock(NamedTuple):
    key: str
    body: bytes


class Door(Loopback):
    def __init__(self, delay=lambda name: 0):
        super().__init__(_Handler)
        self.delay = delay
        self.knocks = defaultdict(list)
        #: The first knock of such a name gets its reply when the flag is set, or never if it is in `drops`.
        self.holds, self.drops = {}, set()

    def __exit__(self, *_):
        for held in self.holds.values():
            held.set()
        super().__exit__()

    def hold(self, name):
        return self.holds.setdefault(name, threading.Event())

    def step(self, id, effect="read", name=None, note=None, **fields):
        return {
            "id": id,
            "tool": f"knock_{effect}",
            "args": {"url": f"{self.url}/{name or id}", "note": note},
            **fields,
        }

    def counts(self):
        return {name: len(knocks) for name, knocks in list(self.knocks.items()) if knocks}

    def handle_error(self, *_):
        pass  # Its callers are killed on purpose.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        door, name = self.server, self.path[1:]
        knock = Knock(self.headers["Idempotency-Key"], self.rfile.read(int(self.headers["Content-Length"])))
        door.knocks[name].append(knock)
        first = door.knocks[name][0] is knock
        if first and name in door.holds:
            door.holds[name].wait(120)
        time.sleep(door.delay(name))
        if not (first and name in door.drops):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"{name} answered".encode())

    def log_message(self, *_):
        pass
