"""A customer's API on loopback, which answers as a test tells it to and records what arrives."""

import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.dispatch
        raise AttributeError(name)

    def dispatch(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(self.command, self.requestline.split(" ")[1], self.headers, body)
        self.server.received.append(received)
        self.server.routes.get((received.method, received.path), self.server.fallback)(received, self)

    def reply(self, body=None, *, status=200, headers=None):
        """Sends bytes as they are, None as no body, and anything else as JSON."""
        headers = dict(headers or {})
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        self.send_response(status)
        for name, value in {"Content-Length": len(body or b""), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body or b"")

    def log_message(self, *args):
        pass


class ApiServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.received = []
        self.routes = {}
        self.fallback = lambda request, handler: handler.reply({"ok": True})
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, method, path, body=None, **options):
        self.on(method, path, lambda request, handler: handler.reply(body, **options))

    def on(self, method, path, respond):
        """`respond(request, handler)` writes the reply itself, with `handler.reply` or to `handler.wfile`."""
        self.routes[method, path] = respond

    @property
    def last(self):
        return self.received[-1]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""

    def stop(self):
        self.shutdown()
        self.server_close()
