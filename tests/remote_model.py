"""A loopback server that speaks OpenAI's and Ollama's protocols: the only thing tests play."""

import json
import select
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import played

ASIDE_USAGE = 1, 0


@dataclass
class Reply:
    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    usage: tuple | None = (111, 7)
    finish_reason: str = "stop"
    refusal: str | None = None
    cut: bool = False
    """The connection drops in the middle of the body."""
    unfinished: bool = False
    """A stream ends tidily, but without its last message."""
    hangs: bool = False
    """Until the caller hangs up: before the reply, or after a stream's text."""
    wait_for: threading.Event | None = None
    fingerprint: str | None = None


class RemoteModel(ThreadingHTTPServer):
    """Sends the scripted replies in turn, and repeats the last.

    Checks, rewordings and hops come between. `aside` and `hop` answer, and `asides` lists them.
    """

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.address}/v1"
        self.script("NO_ANSWER")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, *replies, aside=None, hop=lambda _: "{}"):
        self.hop = hop
        self.aside, self.asides = aside or played.aside, []
        self.replies = deque(Reply(r) if isinstance(r, str) else r for r in replies)
        self.requests = []
        self.is_hanging, self.was_hung_up_on = threading.Event(), threading.Event()

    def next_reply(self, body):
        reply = self.replies.popleft() if len(self.replies) > 1 else self.replies[0]
        reply = reply(body) if callable(reply) else reply
        return Reply(reply) if isinstance(reply, str) else reply

    @property
    def prompts(self):
        return ["\n".join(m["content"] for m in body["messages"]) for body in self.requests]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in the timeout tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append({"path": self.path})
        self.send_error(404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        seen = {"headers": self.headers, "at": time.monotonic(), "path": self.path}
        if played.is_aside(body):
            self.server.asides.append(body | seen)
            reply = (self.server.hop if played.is_hop(body) else self.server.aside)(body)
            reply = Reply(reply, usage=ASIDE_USAGE) if isinstance(reply, str) else reply
        else:
            self.server.requests.append(body | seen)
            reply = self.server.next_reply(body)
        protocol = Ollama if self.path.startswith("/api/") else OpenAi
        time.sleep(reply.delay)
        if reply.wait_for:
            reply.wait_for.wait(30)
        if reply.status != 200:
            self.send_json(protocol.error(reply), reply)
        elif self.path.endswith("/embed"):  # Cohere's
            vectors = {"float": [*map(embed, body["texts"])]}
            self.send_json({"embeddings": vectors, "meta": {"billed_units": {}}}, reply)
        elif self.path.endswith("/embeddings"):
            data = [{"index": n, "embedding": embed(text)} for n, text in enumerate(body["input"])]
            self.send_json({"data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}, reply)
        elif body.get("stream") and (reply.text or not reply.hangs):
            self.send_body("".join(protocol.stream(reply)), protocol.stream_type, reply)
        elif not reply.hangs:
            self.send_json(protocol.whole(reply), reply)
        if reply.hangs:
            self.hang()

    def hang(self):
        noticed = self.server.was_hung_up_on
        self.server.is_hanging.set()
        if select.select([self.connection], [], [], 60)[0]:
            noticed.set()

    def send_json(self, payload, reply):
        self.send_body(json.dumps(payload), "application/json", reply)

    def send_body(self, text, kind, reply):
        self.send_response(reply.status)
        length = len(text.encode()) + 100 * (reply.cut or reply.hangs)
        headers = {"content-type": kind, "content-length": length, "connection": "close"}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class OpenAi:
    stream_type = "text/event-stream"

    @staticmethod
    def error(reply):
        return {"error": {"message": reply.text}}

    @classmethod
    def whole(cls, reply):
        message = {"role": "assistant", "content": reply.text or None, "refusal": reply.refusal}
        choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
        return {
            "id": "1",
            "choices": [choice],
            "system_fingerprint": reply.fingerprint,
            **cls.usage(reply),
        }

    @classmethod
    def stream(cls, reply):
        def event(*choices, **rest):
            chunk = {"id": "1", "object": "chat.completion.chunk", "choices": choices} | rest
            return f"data: {json.dumps(chunk)}\n\n"

        for piece in pieces(reply):
            yield event({"index": 0, "delta": {"content": piece}})
        if reply.refusal:
            yield event({"index": 0, "delta": {"refusal": reply.refusal}})
        if ends(reply):
            yield event({"index": 0, "delta": {}, "finish_reason": reply.finish_reason})
            yield event(**cls.usage(reply)) if reply.usage else ""
            yield "data: [DONE]\n\n"

    @staticmethod
    def usage(reply):
        if not reply.usage:
            return {}
        names = "prompt_tokens", "completion_tokens", "total_tokens"
        return {"usage": dict(zip(names, (*reply.usage, sum(reply.usage)), strict=True))}


class Ollama:
    stream_type = "application/x-ndjson"

    @staticmethod
    def error(reply):
        return {"error": reply.text}

    @classmethod
    def whole(cls, reply, text=None):
        counts = dict(zip(("prompt_eval_count", "eval_count"), reply.usage or (), strict=False))
        ending = {"done": True, "done_reason": reply.finish_reason} | counts
        return cls.message(reply.text if text is None else text) | ending

    @classmethod
    def stream(cls, reply):
        lines = [*map(cls.message, pieces(reply)), *[cls.whole(reply, "")] * ends(reply)]
        return (json.dumps(line) + "\n" for line in lines)

    @staticmethod
    def message(text):
        message = {"role": "assistant", "content": text}
        return {"model": "played", "message": message, "done": False}


def pieces(reply):
    return [reply.text[n : n + 2] for n in range(0, len(reply.text), 2)]


def ends(reply):
    return not (reply.cut or reply.unfinished or reply.hangs)


def embed(text):
    vector = [0.0] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.strip(".,?").encode()) % 64] += 1
    return vector
