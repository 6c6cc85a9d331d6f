"""A scriptable Chat Completions server on loopback.

    model.say({"steps": [...]}, "56")           # replies in order: a dict or list is sent as JSON
    model.say(Reply(status=503))                # a fault
    model.otherwise = lambda request: "fine"    # once the script is used up
    model.requests[0].text                      # what was sent

For a subprocess: `with FakeModel() as model:` and pass it `model.env`.
"""

import json
import sys
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any

from tests.fakes.loopback import Loopback

USAGE = {"prompt_tokens": 40, "completion_tokens": 10, "total_tokens": 50}


@dataclass
class Reply:
    content: Any = ""
    finish_reason: str = "stop"
    usage: dict | None = field(default_factory=lambda: USAGE)
    refusal: str | None = None
    #: With an error status, `content` is the error's message.
    status: int = 200
    headers: dict = field(default_factory=dict)
    #: The reply, or the second half of a streamed one, is held back until this is set.
    hold: threading.Event | None = None
    #: Close the connection instead of replying.
    drop: bool = False
    #: False answers in one piece even if a stream was asked for.
    stream: bool = True


class Request(dict):
    """A request's JSON body."""

    @property
    def text(self):
        return "\n".join(message["content"] for message in self["messages"])

    @property
    def last(self):
        return self["messages"][-1]["content"]

    @property
    def is_planning(self):
        return self["messages"][0]["content"].startswith("You turn a goal into a plan")


class FakeModel(Loopback):
    name = "gpt-4o-mini"

    def __init__(self):
        super().__init__(_Handler)
        self.url += "/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "test-key", "PLANNER_MODEL": self.name}
        self.requests = []
        self.script = deque()
        self.otherwise = Reply("The test scripted no further reply.", status=418)
        #: A function of the request that gives an error message to refuse it with, leaving the script untouched.
        self.refuses = lambda request: None
        self._arrival = threading.Condition()

    def say(self, *replies):
        """Queue replies: each is content, a `Reply`, or a function of the request that gives either."""
        self.script.extend(replies)

    def wait_for_requests(self, count, seconds=60):
        with self._arrival:
            assert self._arrival.wait_for(lambda: len(self.requests) >= count, seconds), f"{len(self.requests)} came"

    def reply_to(self, request):
        with self._arrival:
            self.requests.append(request)
            self._arrival.notify_all()
            if message := self.refuses(request):
                return Reply(message, status=400)
            reply = self.script.popleft() if self.script else self.otherwise
        reply = reply(request) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A client that timed out or was killed is no news.
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        request.headers = self.headers
        reply = self.server.reply_to(request) if self.path == "/v1/chat/completions" else Reply("No route", status=404)
        text = reply.content if isinstance(reply.content, str | None) else json.dumps(reply.content)
        if request.get("stream") and reply.stream and reply.status == 200 and not reply.drop:
            self._stream(request, reply, text or "")
            return
        if reply.hold:
            reply.hold.wait(60)
        if reply.drop:
            return
        message = {"role": "assistant", "content": text, "refusal": reply.refusal}
        body = self._envelope(request, "chat.completion", {"message": message, "finish_reason": reply.finish_reason})
        body = body | {"usage": reply.usage} if reply.status == 200 else {"error": {"message": text}}
        data = json.dumps(body).encode()
        self._start(reply, {"Content-Type": "application/json", "Content-Length": len(data)})
        self.wfile.write(data)

    def _stream(self, request, reply, text):
        def send(choice, **more):
            chunk = self._envelope(request, "chat.completion.chunk", choice) | more
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())

        self._start(reply, {"Content-Type": "text/event-stream"})
        send({"delta": {"role": "assistant", "content": text[: len(text) // 2], "refusal": reply.refusal}})
        if reply.hold:
            reply.hold.wait(60)
        for start in range(len(text) // 2, len(text), 40):
            send({"delta": {"content": text[start : start + 40]}})
        send({"delta": {}, "finish_reason": reply.finish_reason})
        if reply.usage and request.get("stream_options", {}).get("include_usage"):
            send({}, choices=[], usage=reply.usage)
        self.wfile.write(b"data: [DONE]\n\n")

    def _envelope(self, request, kind, choice):
        return {
            "id": "fake",
            "object": kind,
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0} | choice],
        }

    def _start(self, reply, headers):
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
