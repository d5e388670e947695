"""An agent with an embed, and the requests that its widget makes."""

import json
import time

import jwt
import pytest
from django.test import Client

from apps.agents.models import Embed
from tests.support.api_client import read_events
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.use_cases import rotate_signing_secret, save_embed, save_skill

SITE = "https://shop.example"
SHOP_SECRET = "hush-the-workspaces-own"


class Browser:
    def __init__(self, embed, identity="", origin=SITE, **environ):
        self.key, self.proofs = embed.key, {"identity": identity}
        self.client = Client(enforce_csrf_checks=True, headers={"Origin": origin} if origin else {}, **environ)
        # Everything that the server has told this browser.
        self.heard = ""

    def post(self, action, **body):
        return self.client.post(f"/widget/{self.key}/{action}/", json.dumps(self.proofs | body), "text/plain")

    def ask(self, action, **body):
        """The reply's JSON, or the turn as a stream ended."""
        response = self.post(action, **body)
        assert response.status_code < 300, response.content
        replies = list(read_events(response)) if response.streaming else [("", response.content and response.json())]
        self.heard += json.dumps(replies or "", default=str)
        return replies[-1][1]

    def refusal(self, action, **body):
        return self.post(action, **body).json()["error"]["code"]

    def start(self):
        self.proofs |= self.ask("start")
        return self

    def send(self, message="Hello", **body):
        return self.ask("send", message=message, **body)

    def decide(self, turn, approve=True):
        return self.ask("confirm", turn=turn["id"], approve=approve, calls=list_waiting(turn))


def list_waiting(turn):
    return [call["id"] for call in turn["calls"] if call["status"] == "needs_confirmation"]


def list_receipts(turn):
    return [(call["title"], call["status"]) for call in turn["calls"]]


def open_skills(agent, audience, *names):
    for skill in agent.skills.all():
        if skill.name in names:
            skill.audience = audience
            save_skill(skill=skill, actor=None)
    return deploy(agent)


@pytest.fixture
def agent(workspace, customer_api, model_server):
    """Deployed, with its two credentialed skills still closed to visitors."""
    url, order = customer_api.url, {"auth": {"bearer": "shop"}, "order_id": "integer", "customer_id": "string"}
    entries = [
        function_entry("get_order", url + "/orders/{order_id}", **order),
        function_entry("refund", url + "/refunds", method="POST", description="Refunds an order. Ask why.", **order),
        function_entry("get_weather", url + "/weather", city="string"),
    ]
    tools = [make_tool(workspace, e, secrets={"shop": SHOP_SECRET} if "auth" in e else {}) for e in entries]
    agent = make_agent(workspace, *tools)
    deploy(agent)
    return agent


@pytest.fixture
def embed(agent):
    return save_embed(embed=Embed(agent=agent, environment="production"), actor=None, origins=[SITE])


@pytest.fixture
def sign(embed):
    secret = rotate_signing_secret(embed=embed, actor=None)
    return lambda sub="ann", life=600, **claims: jwt.encode({"sub": sub, "exp": time.time() + life, **claims}, secret)


@pytest.fixture
def shop(agent, embed):
    """The embed, with orders open to signed visitors and `customer_id` fixed by their token."""
    open_skills(agent, "signed", "get_order", "refund")
    return save_embed(embed=embed, actor=None, claims={"customer_id": "customer"})
