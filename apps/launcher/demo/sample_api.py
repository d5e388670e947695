"""The API that the demo's agent calls, over real HTTP on loopback."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.utils.crypto import constant_time_compare

from apps.launcher.demo.sample_data import CUSTOMERS, Reply, Shop, get_weather, refuse
from apps.launcher.demo.storefront import Storefront

MAX_BODY_BYTES = 2**20


def read_sample_file(name: str, api_url: str) -> str:
    return Template(Path(__file__).with_name(name).read_text()).safe_substitute(api_url=api_url)


class SampleApi(ThreadingHTTPServer):
    def __init__(self, port: int, token: str) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.token = token
        self.shop = Shop()
        self.storefront = Storefront(self.shop)


class Handler(BaseHTTPRequestHandler):
    server: SampleApi

    def do_GET(self) -> None:
        body = self.rfile.read(min(abs(int(self.headers.get("Content-Length", 0))), MAX_BODY_BYTES))
        if page := self.server.storefront.answer(self.command, urlsplit(self.path).path, self.headers, body):
            return self._send(*page)
        try:
            status, value = self._answer(body)
        except ValueError:
            status, value = refuse(400, "The body must be JSON.")
        if isinstance(value, str):
            return self._send(status, {"Content-Type": "text/yaml"}, value)
        return self._send(status, {"Content-Type": "application/json"}, json.dumps(value))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _send(self, status: int, headers: dict[str, str], text: str) -> None:
        body = text.encode()
        self.send_response(status)
        for name, value in (*headers.items(), ("Content-Length", str(len(body)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _answer(self, body: bytes) -> Reply:
        url, shop = urlsplit(self.path), self.server.shop
        query, customers = dict(parse_qsl(url.query)), self._list_visible_customers()
        match self.command, url.path.strip("/").split("/"):
            case "GET", ["weather"]:
                return get_weather(query.get("cityName", ""))
            case "GET", ["openapi.yaml"]:
                return 200, read_sample_file("shop.yaml", self.server.url)
            case "POST", ["leads"]:
                return shop.create_lead(json.loads(body))
            case "GET", ["leads"] if self._has_token(self.server.token):
                return 200, shop.leads
            case "GET", ["orders"] if customers:
                return shop.list_orders(customers, query.get("status", ""))
            case "GET", ["orders", number] if customers:
                return shop.get_order(customers, number)
            case "POST", ["orders", number, "cancel"] if customers:
                return shop.cancel_order(customers, number)
            case _, ["orders" | "leads", *_] if not self._has_token(self.server.token):
                return refuse(401, "Send the shop's token as a bearer token.")
        return refuse(404, "Try GET /weather?cityName=Paris, or GET /openapi.yaml for the shop.")

    def _list_visible_customers(self) -> list[str]:
        """The shop's token sees everyone's orders, and a customer's token their own."""
        tokens, is_staff = self.server.storefront.api_tokens, self._has_token(self.server.token)
        return [name for customer, name in CUSTOMERS.items() if is_staff or self._has_token(tokens[customer])]

    def _has_token(self, token: str) -> bool:
        return constant_time_compare(self.headers.get("Authorization", ""), f"Bearer {token}")

    def log_message(self, *args: Any) -> None:
        """Calls are on the Sessions tab already."""
