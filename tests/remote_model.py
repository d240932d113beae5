"""A loopback server that speaks OpenAI's protocol. It is the only thing these tests play."""

import json
import threading
import time
import zlib
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    usage: tuple | None = (111, 7)
    finish_reason: str = "stop"
    cut: bool = False
    wait_for: threading.Event | None = None


class RemoteModel(ThreadingHTTPServer):
    """Sends the scripted replies in turn, and repeats the last."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script("NO_ANSWER")
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, *replies):
        self.replies = deque(Reply(r) if isinstance(r, str) else r for r in replies)
        self.requests = []

    def next_reply(self, body):
        reply = self.replies.popleft() if len(self.replies) > 1 else self.replies[0]
        return reply(body) if callable(reply) else reply

    @property
    def prompts(self):
        return ["\n".join(m["content"] for m in body["messages"]) for body in self.requests]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in the timeout tests."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(body | {"headers": self.headers, "at": time.monotonic()})
        reply = self.server.next_reply(body)
        time.sleep(reply.delay)
        if reply.wait_for:
            reply.wait_for.wait(30)
        if reply.status != 200:
            self.send_json({"error": {"message": reply.text}}, reply)
        elif self.path.endswith("/embeddings"):
            data = [{"index": n, "embedding": embed(text)} for n, text in enumerate(body["input"])]
            self.send_json({"data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}, reply)
        elif body.get("stream"):
            self.send_stream(reply)
        else:
            message = {"role": "assistant", "content": reply.text}
            choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
            self.send_json({"id": "1", "choices": [choice], **usage(reply)}, reply)

    def send_json(self, payload, reply):
        self.send_body(json.dumps(payload).encode(), "application/json", reply)

    def send_stream(self, reply):
        pieces = [reply.text[n : n + 2] for n in range(0, len(reply.text), 2)]
        chunks = [{"choices": [{"index": 0, "delta": {"content": piece}}]} for piece in pieces]
        if not reply.cut:
            last = {"index": 0, "delta": {}, "finish_reason": reply.finish_reason}
            chunks += [
                {"choices": [last]},
                *([{"choices": [], **usage(reply)}] * bool(reply.usage)),
            ]
        lines = [json.dumps({"id": "1", "object": "chat.completion.chunk"} | c) for c in chunks]
        text = "".join(f"data: {line}\n\n" for line in lines + ["[DONE]"] * (not reply.cut))
        self.send_body(text.encode(), "text/event-stream", reply)

    def send_body(self, data, kind, reply):
        self.send_response(reply.status)
        length = len(data) + 100 * reply.cut
        headers = {"content-type": kind, "content-length": length, "connection": "close"}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def usage(reply):
    if not reply.usage:
        return {}
    read, written = reply.usage
    counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"usage": counts}


def embed(text):
    vector = [0.0] * 64
    for word in text.lower().split():
        vector[zlib.crc32(word.strip(".,?").encode()) % 64] += 1
    return vector
