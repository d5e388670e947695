"""The sample shop's own site. It plays a customer's server: it signs people in, and vouches for them to the widget."""

import secrets
import time
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path
from urllib.parse import parse_qsl

import jwt
from django.http import parse_cookie
from django.template import Context, Engine

from apps.core.formats.markdown import render_markdown
from apps.launcher.demo.sample_data import CUSTOMERS, Shop

Page = tuple[int, dict[str, str], str]

FILES = Path(__file__).with_name("shop_page")
HELP_PAGES = Path(__file__).with_name("help")
COOKIE = "sample_shop"
TOKEN_SECONDS = 600


@dataclass(frozen=True, slots=True)
class Widget:
    callboard_url: str
    key: str
    signing_secret: str = field(repr=False)


class Storefront:
    def __init__(self, shop: Shop) -> None:
        self.shop = shop
        self.widget: Widget | None = None
        self.api_tokens = {customer: secrets.token_urlsafe(24) for customer in CUSTOMERS}

    def answer(self, method: str, path: str, headers: Message, body: bytes) -> Page | None:
        # Anyone may be either sample customer, so the cookie is only a name.
        customer = _as_customer(parse_cookie(headers.get("Cookie", "")).get(COOKIE))
        match method, path.rstrip("/"):
            case "GET", "/shop":
                return self._reply("text/html", self._render_page(customer))
            case "GET", "/shop/shop.css":
                return self._reply("text/css", (FILES / "shop.css").read_text())
            case "GET", "/shop/shop.js":
                return self._reply("text/javascript", (FILES / "shop.js").read_text())
            case "GET", "/shop/chat-token":
                return self._reply("text/plain", self._sign_visitor(customer))
            case "GET", page if file := {f"/shop/help/{each.stem}": each for each in HELP_PAGES.iterdir()}.get(page):
                return self._reply("text/html", self._render_page(customer, render_markdown(file.read_text())))
            case "POST", "/shop/account":
                chosen = _as_customer(dict(parse_qsl(body.decode("latin-1"))).get("customer"))
                cookie = f"{COOKIE}={chosen}; Path=/shop; HttpOnly; SameSite=Lax"
                return 303, {"Location": "/shop/", "Set-Cookie": cookie}, ""
        return None

    def _sign_visitor(self, customer: str) -> str:
        if not (customer and self.widget):
            return ""
        claims = {"sub": customer, "exp": int(time.time()) + TOKEN_SECONDS, "api_token": self.api_tokens[customer]}
        return jwt.encode(claims, self.widget.signing_secret, "HS256")

    def _render_page(self, customer: str, article: str = "") -> str:
        name = CUSTOMERS.get(customer, "")
        values = {"customers": CUSTOMERS, "name": name, "orders": self.shop.list_orders([name])[1]}
        return (
            Engine(dirs=[str(FILES)])
            .get_template("shop.html")
            .render(Context(values | {"widget": self.widget, "article": article}))
        )

    def _reply(self, media_type: str, text: str) -> Page:
        # As strict as a policy gets, to show that the widget needs no more than this.
        sources = f"'self' {self.widget.callboard_url if self.widget else ''}"
        policy = f"default-src 'none'; script-src {sources}; connect-src {sources}; style-src 'self'; img-src data:"
        headers = {"Content-Security-Policy": f"{policy}; require-trusted-types-for 'script'"}
        return 200, headers | {"Content-Type": f"{media_type}; charset=utf-8", "Cache-Control": "no-store"}, text


def _as_customer(name: str | None) -> str:
    return name if name in CUSTOMERS else ""
