"""Tools, agents, releases, deployments, an embed and checks."""

from pathlib import Path

from apps.tools.drafts import save_test_values
from apps.tools.releases import publish_tool

from apps.agents.embeds import rotate_signing_secret, save_embed
from apps.agents.models import Embed
from apps.tools.models import Tool
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.jobs import run_queued_jobs
from tests.support.model_server import says

SITE = "https://shop.example"


def add_agents(api, acme, globex, server):
    """Returns the embed, and what the shop's own site holds for it."""
    weather = make_tool(globex, function_entry("weather", f"{server.origin}/weather", city="string"))
    Tool.unscoped.filter(pk=weather.pk).update(is_global=True)
    deploy(make_agent(globex, publish_tool(tool=weather, actor=None), name="forecaster"))

    text = Path(__file__).with_name("acme.yaml").read_text().replace("ORIGIN", server.origin)
    api("POST", "apply/", {"file": text, "deploy": "staging"})
    server.otherwise = lambda body: says("Grüezi!")
    api("POST", "agents/hosted/check-runs/", {"version": 1})
    run_queued_jobs()
    for agent in ("support", "small", "hosted"):
        api("PUT", f"agents/{agent}/deployments/production/", {"release": 1})

    api("PATCH", "tools/get_order/", {"description": "Finds an order, by its number."})
    for agent in ("support", "small"):
        api("PATCH", f"agents/{agent}/", {"description": "Die zweite Fassung."})
        api("POST", f"agents/{agent}/releases/", {"note": "Überarbeitet", "publish_tools": True})
    api("PUT", "agents/support/deployments/production/", {"release": 2})
    api("PUT", "agents/small/deployments/production/canary/", {"release": 2, "percent": 25})
    api("PATCH", "agents/support/", {"instructions": "Ein Entwurf, noch nicht veröffentlicht."})
    api("POST", "agents/support/switch/", {"skill": "catalogue", "command": "deleteProducts", "on": False})
    save_test_values(tool=acme.tool_set.get(name="get_order"), command="get_order", values={"id": "42"})

    embed = save_embed(
        embed=Embed(agent=acme.agent_set.get(name="support"), environment="production"),
        actor=None,
        origins=[SITE],
        greeting="Grüezi! 👋",
        starters=["Wo ist meine Bestellung?"],
        claims={"customer": "customer"},
        visitor_secrets={"shop_token": [server.origin]},
    )
    secrets = [rotate_signing_secret(embed=embed, actor=None) for _ in range(2)]
    return embed, {"key": embed.key, "site": SITE, "signing_secrets": secrets}


def add_check_runs(api, server, session_id):
    """One that failed and one that is queued, beside the one that passed."""
    api("POST", "agents/support/checks/from-session/", {"session": session_id, "name": "Findet Größe 38"})
    server.otherwise = lambda body: says("Keine Ahnung.")
    api("POST", "agents/support/check-runs/", {})
    run_queued_jobs()
    return api("POST", "agents/hosted/check-runs/", {})["id"]
