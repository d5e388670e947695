"""The API that the demo's agent calls, over real HTTP on loopback."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.utils.crypto import constant_time_compare

from apps.launcher.demo.sample_data import Reply, Shop, get_weather, refuse

MAX_BODY_BYTES = 2**20


def read_sample_file(name: str, api_url: str) -> str:
    return Template(Path(__file__).with_name(name).read_text()).safe_substitute(api_url=api_url)


class SampleApi(ThreadingHTTPServer):
    def __init__(self, port: int, token: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.token = token
        self.shop = Shop()


class Handler(BaseHTTPRequestHandler):
    server: SampleApi

    def do_GET(self) -> None:
        try:
            status, value = self._answer()
        except ValueError:
            status, value = refuse(400, "The body must be JSON.")
        is_document = isinstance(value, str)
        body = (value if is_document else json.dumps(value)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/yaml" if is_document else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _answer(self) -> Reply:
        body = self.rfile.read(min(abs(int(self.headers.get("Content-Length", 0))), MAX_BODY_BYTES))
        url, shop = urlsplit(self.path), self.server.shop
        query = dict(parse_qsl(url.query))
        match self.command, url.path.strip("/").split("/"):
            case "GET", ["weather"]:
                return get_weather(query.get("cityName", ""))
            case "GET", ["openapi.yaml"]:
                return 200, read_sample_file("shop.yaml", self.server.url)
            case _, ["orders" | "leads", *_] if not self._has_token():
                return refuse(401, "Send the shop's token as a bearer token.")
            case "GET", ["orders"]:
                return shop.list_orders(query.get("status", ""))
            case "GET", ["orders", number]:
                return shop.get_order(number)
            case "POST", ["orders", number, "cancel"]:
                return shop.cancel_order(number)
            case "GET", ["leads"]:
                return 200, shop.leads
            case "POST", ["leads"]:
                return shop.create_lead(json.loads(body))
        return refuse(404, "Try GET /weather?cityName=Paris, or GET /openapi.yaml for the shop.")

    def _has_token(self) -> bool:
        return constant_time_compare(self.headers.get("Authorization", ""), f"Bearer {self.server.token}")

    def log_message(self, *args: Any) -> None:
        """Calls are on the Sessions tab already."""
