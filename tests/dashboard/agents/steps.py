"""What a person or a visitor does, for the tests of the agents' screens."""

from html import unescape

from django.utils.html import strip_tags

from apps.checks.editing import read_check
from apps.checks.models import Check
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.loop import finish_turn
from tests.support.building import make_tool
from tests.support.use_cases import save_check, start_session

AGENT = "/w/acme/agents/support/"
HTMX = {"HX-Request": "true"}


def text_of(response):
    return " ".join(unescape(strip_tags(response.text.replace("<", " <"))).split())


def converse(agent, *messages, environment="draft", channel="api", **options):
    agent.refresh_from_db()
    session = start_session(agent=agent, channel=channel, audience="server", environment=environment, **options)
    for message in messages:
        finish_turn(accept_message(session=session, message=message)[0])
    return session


def draft_fields(agent, **changes):
    agent.refresh_from_db()
    return {"name": agent.name, "instructions": agent.instructions, "revision": agent.revision, **changes}


def make_shop(workspace, names, *, tool=None):
    """An OpenAPI tool with these commands, each of which takes `customer` and `page`."""
    parameters = [{"name": name, "in": "query", "schema": {"type": "string"}} for name in ("customer", "page")]
    paths = {
        f"/{name}": {"get": {"operationId": name, "summary": f"Reads {name}.", "parameters": parameters}}
        for name in names
    }
    document = {"openapi": "3.0.3", "info": {"title": "Shop", "version": "1"}, "paths": paths}
    source = {"document": document, "url": "https://shop.example"}
    return make_tool(workspace, {"name": "shop", "type": "openapi", "openapi": source}, tool=tool)


def add_weather_check(agent):
    turn = {"message": "Weather in Oslo?", "calls": [{"command": "get_weather", "reply": {"temperature": 3}}]}
    return save_check(check=Check(agent=agent), spec=read_check({"name": "Weather", "turns": [turn]}), actor=None)
