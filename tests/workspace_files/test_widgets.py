"""A widget's settings travel with a file, and a skill that depends on them stays shut wherever they are missing."""

import re
import time
from types import SimpleNamespace

import jwt
import pytest

from apps.agents.models import Deployment, Embed
from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.tenants.models import Workspace
from tests.checks.conftest import order_check
from tests.formats.released import Released
from tests.support.api_client import ApiClient
from tests.support.commands import command
from tests.support.members import add_member, client_for
from tests.support.model_server import calls, says
from tests.widget.conftest import SITE, Browser
from tests.workspace_files.conftest import SHOP_DOCUMENT

WIDGET = "agents/support/widgets/production/"
IDENTITY = {"claims": {"region": "region"}, "visitor_secrets": ["shop_token"]}
EVERYTHING = {"weather", "orderStatus", "cancelOrder"}


@pytest.fixture
def file(file):
    widget = {"origins": [SITE], "title": "Help", "starters": ["Where is my order?"], **IDENTITY}
    file["agents"][0] |= {
        "skills": ["weather", {"tool": "shop", "audience": "signed"}],
        "metadata": {},
        "deployments": {"production": {"widget": widget}},
    }
    return file


class Site:
    """A workspace, with the site that signs its visitors in."""

    def __init__(self, name, model_server):
        workspace = Workspace.objects.get(name=name)
        self.api, self.dashboard = ApiClient(workspace), client_for(add_member(workspace, "editor").user)
        self.tab, self.model_server, self.secrets = f"/w/{name}/agents/support/embed/production/", model_server, {}

    def visit(self, path=WIDGET):
        key = self.api("GET", path)["key"]
        if key not in self.secrets:
            self.secrets[key] = self.api("POST", f"{path}signing-secret/", expect=201)["secret"]
        claims = {"sub": "ann", "exp": time.time() + 60, "region": "eu", "customer": "c-1", "api_token": "anns-own"}
        return Browser(SimpleNamespace(key=key), jwt.encode(claims, self.secrets[key])).start()

    def list_offered(self, path=WIDGET):
        self.model_server.script(says("Hi."))
        self.visit(path).send()
        return set(self.model_server.last_tools)

    def make_widget(self):
        self.dashboard.post(self.tab)
        self.dashboard.post(self.tab, {"form": "places", "origins": SITE})


@pytest.fixture
def site(model_server):
    return lambda name="acme": Site(name, model_server)


@pytest.fixture
def acme(apply, file, site):
    apply(file, deploy="production")
    return site()


def export():
    return load_document(command("export", "acme"))


@pytest.mark.parametrize("steps", [["production"], ["", "production"]], ids=["at once", "drafts first"])
def test_a_copy_keeps_each_visitor_to_their_own_data(acme, apply, site, model_server, customer_api, steps):
    for deploy in steps:
        apply(export(), workspace="copy", deploy=deploy)
    copy = site("copy")
    model_server.script(calls("orderStatus", id="7", region="us"), says("Here."))
    copy.visit().send("Where is order 7?")
    assert (customer_api.last.target, customer_api.last.headers["Authorization"]) == (
        "/orders/7?region=eu",
        "Bearer anns-own",
    )
    assert load_document(command("export", "copy")) | {"workspace": "acme"} == export()
    assert copy.api("GET", WIDGET)["key"] != acme.api("GET", WIDGET)["key"]


def test_a_file_and_its_export_apply_again_without_a_change_or_a_note(acme, apply, file):
    acme.visit()
    assert acme.secrets.popitem()[1] not in command("export", "acme")
    for content in (file, export()):
        report = apply(content, deploy="production", prune=True)
        assert (report.changes, report.notes) == ([], [])


def test_a_copy_without_the_widget_keeps_the_skill_shut_until_each_setting_is_back(acme, apply, site):
    exported = export()
    del exported["agents"][0]["deployments"]["production"]["widget"]
    apply(exported, workspace="copy", deploy="production")
    (copy := site("copy")).make_widget()
    assert copy.list_offered() == {"weather"}
    assert "it lacks a claim that fixes orderStatus.region and the visitor" in copy.dashboard.get(copy.tab).text
    copy.dashboard.post(copy.tab, {"form": "identity", "visitor_secrets": "shop_token"})
    assert copy.list_offered() == {"weather", "cancelOrder"}
    copy.dashboard.post(copy.tab, {"form": "identity", "visitor_secrets": "shop_token", "claims": "region = region"})
    assert copy.list_offered() == EVERYTHING


def test_a_widget_that_is_made_again_or_for_staging_starts_with_the_skill_shut(acme):
    acme.api("PUT", "agents/support/deployments/staging/", {"release": 1})
    staging = "agents/support/widgets/staging/"
    assert acme.api("PUT", staging, {"origins": [SITE]})["shut"] == ["orderStatus", "cancelOrder"]
    assert acme.list_offered(staging) == {"weather"}
    acme.api("PUT", staging, {"origins": [SITE], "requires": {}})
    assert acme.list_offered(staging) == EVERYTHING

    acme.api("DELETE", WIDGET, expect=204)
    acme.make_widget()
    assert acme.list_offered() == {"weather"}


def test_clearing_a_setting_shuts_the_skill_in_open_conversations_until_someone_opens_it(acme, model_server):
    browser = acme.visit()
    acme.dashboard.post(acme.tab, {"form": "identity"})
    model_server.script(says("Hi."))
    browser.send()
    assert set(model_server.last_tools) == {"weather"}
    acme.dashboard.post(f"{acme.tab}waive/", {"skill": "shop"})
    assert acme.list_offered() == EVERYTHING


def test_a_release_that_renames_a_guarded_argument_leaves_its_command_shut(apply, file, write, site):
    file["tools"][0]["parameters"]["properties"]["region"] = {"type": "string"}
    apply(file, deploy="production")
    write(SHOP_DOCUMENT.replace("name: region", "name: area"), "shop.yaml")
    assert "lacks a claim that fixes orderStatus.region" in apply(file, deploy="production").notes[-1]
    acme = site()
    assert acme.list_offered() == {"weather", "cancelOrder"}
    assert "keeps commands of shop shut" in acme.dashboard.get("/w/acme/agents/support/deployments/").text

    production = file["agents"][0]["deployments"]["production"]
    production["widget"]["claims"] = {"region": "region", "area": "region"}
    production["requires"] = {"shop": {"claims": ["orderStatus.area"]}}
    assert apply(file).notes == []
    assert acme.list_offered() == EVERYTHING


def test_a_release_that_its_checks_held_is_shut_when_it_is_deployed_without_its_widget(apply, file, site, model_server):
    closed = {
        "name": "support",
        "skills": ["weather", "shop"],
        "deployments": {"production": {"widget": {"origins": [SITE]}}},
    }
    apply(file | {"agents": [closed]}, deploy="production")
    file["agents"][0]["checks"] = [order_check()]
    model_server.script(says("No idea."))
    with pytest.raises(Refused, match="fails these checks"):
        apply(file, deploy="production")
    owner = ApiClient(Workspace.objects.get(), "owner")
    owner("PUT", "agents/support/deployments/production/", {"release": 2, "override": True})
    assert site().list_offered() == {"weather"}


def test_the_first_versions_export_opens_no_skill_that_its_widget_may_have_guarded(apply, site):
    text = (Released("sqlite").folder / "acme.yaml").read_text()
    options = {
        "environ": dict.fromkeys(re.findall(r"env: (\w+)", text), "a value"),
        "deploy": "production",
        "override": True,
    }
    assert "This export has no widget settings" in apply(text, **options).notes[-1]
    (acme := site()).make_widget()
    guarded = {"get_order", "cancel_order", "refund"}
    assert guarded <= set(acme.api("GET", WIDGET)["shut"])
    assert not guarded & acme.list_offered()

    acme.dashboard.post(acme.tab, {"form": "identity", "claims": "get_order.customer = customer"})
    acme.dashboard.post(f"{acme.tab}waive/", {"skill": "refund"})
    assert apply(text, **options).changes == []
    assert guarded & acme.list_offered() == {"get_order", "refund"}


def test_an_export_of_today_shuts_nothing_that_never_depended_on_a_widget(apply, file, site):
    del file["agents"][0]["deployments"]
    apply(file)
    assert apply(export(), workspace="copy", deploy="production").notes == []
    (copy := site("copy")).make_widget()
    assert copy.list_offered() == EVERYTHING


def test_a_command_that_is_switched_off_stays_off_in_a_copy(acme, apply, file, site):
    acme.api("POST", "agents/support/switch/", {"skill": "shop", "command": "cancelOrder", "on": False})
    apply(file, deploy="production")
    apply(export(), workspace="copy", deploy="production")
    assert site("copy").list_offered() == EVERYTHING - {"cancelOrder"}


def test_a_third_signing_secret_waits_until_the_first_is_retired(acme):
    browser, path = acme.visit(), f"{WIDGET}signing-secret/"
    acme.api("POST", path, expect=201)
    assert acme.api("POST", path, expect=409)["error"]["code"] == "old_secret_in_use"
    assert (browser.ask("history"), acme.api("GET", WIDGET)["signing_secrets"]) == ({"turns": []}, 2)
    acme.api("DELETE", path, expect=204)
    assert browser.refusal("history") == "bad_identity"


@pytest.mark.parametrize(
    ("widget", "message"),
    [
        ({"origins": ["*.shop.example"]}, "is not a site"),
        ({"color": "red"}, "Give a colour"),
        ({"title": "x" * 61}, "at most 60"),
        ({"starters": ["Hi"] * 7}, "starters"),
        ({"claims": {"regoin": "region"}}, "has an argument named regoin"),
        ({"claims": {"region": "api_token"}}, "is a secret"),
        ({"visitor_secrets": ["other"]}, "secret named other"),
        ({"signing_secret": "mine"}, "signing_secret"),
    ],
)
def test_a_bad_setting_is_refused_in_a_file_and_in_the_api(acme, apply, file, widget, message):
    before = Embed.unscoped.values().get()
    assert message in acme.api("PUT", WIDGET, widget, expect=(400, 409))["error"]["message"]
    file["agents"][0]["deployments"]["production"]["widget"] = widget
    with pytest.raises(Refused, match=f"deployments.production: widget.*{message}"):
        apply(file)
    assert Embed.unscoped.values().get() == before


@pytest.fixture
def renamed(acme, apply, file, write):
    write(SHOP_DOCUMENT.replace("name: region", "name: area"), "shop.yaml")
    file["agents"][0]["deployments"]["production"]["widget"]["claims"] = {"area": "region"}
    return apply(file, deploy="production")


def test_a_file_that_renames_an_argument_and_its_claim_leaves_the_command_open(renamed, acme):
    assert (renamed.notes, acme.list_offered()) == ([], EVERYTHING)


def test_a_rollback_says_which_command_it_shuts_and_shuts_no_other(renamed, acme):
    told = "keeps commands of shop shut, since it lacks a claim that fixes orderStatus.area"
    assert re.search(f'data-confirm="[^"]*{told}', acme.dashboard.get("/w/acme/agents/support/deployments/").text)
    rollback = "agents/support/deployments/production/rollback/"
    assert told in acme.api("POST", rollback)["faults"][-1]
    assert acme.list_offered() == {"weather", "cancelOrder"}
    acme.dashboard.post(f"{acme.tab}waive/", {"skill": "shop"})
    assert acme.list_offered() == {"weather", "cancelOrder"}
    assert (acme.api("POST", rollback)["faults"], acme.list_offered()) == ([], EVERYTHING)


def test_a_setting_with_no_record_of_what_it_guarded_shuts_all_that_it_could_have(renamed, acme):
    acme.api("POST", "agents/support/deployments/production/rollback/")
    Deployment.unscoped.update(requires={})
    assert acme.list_offered() == set()


def test_a_tool_that_is_renamed_with_its_guarded_argument_stays_shut(acme, apply, file, write):
    write(SHOP_DOCUMENT.replace("name: region", "name: area").replace("orderStatus", "findOrder"), "shop.yaml")
    file["tools"][1]["name"] = file["agents"][0]["skills"][1]["tool"] = "store"
    del file["agents"][0]["deployments"]
    apply(file, deploy="production")
    assert acme.list_offered() == {"weather"}


@pytest.mark.parametrize("opening", ["guarded from the start", "a claim", "as it is"])
def test_a_new_command_of_a_guarded_skill_starts_shut(acme, apply, file, write, opening):
    argument = "region" if opening == "guarded from the start" else "zone"
    operation = f"{{operationId: listBills, description: Lists bills., parameters: [{{name: {argument}, in: query}}]}}"
    write(f"{SHOP_DOCUMENT}  /bills:\n    get: {operation}\n", "shop.yaml")
    notes = apply(file, deploy="production").notes
    if argument == "zone":
        assert "a claim for the new command listBills" in notes[-1]
        assert acme.list_offered() == EVERYTHING
    if opening == "a claim":
        file["agents"][0]["deployments"]["production"]["widget"]["claims"] = {"region": "region", "zone": "region"}
        apply(file)
    elif opening == "as it is":
        acme.dashboard.post(f"{acme.tab}waive/", {"skill": "shop"})
    assert acme.list_offered() == EVERYTHING | {"listBills"}


@pytest.mark.parametrize(("argument", "offered"), [("Region", set()), ("region", {"listBills"})])
def test_a_new_skill_that_spells_a_fixed_argument_differently_starts_shut(acme, apply, file, argument, offered):
    parameters = {"type": "object", "properties": {argument: {"type": "string"}}}
    file["tools"].append({"name": "listBills", "description": "Lists bills.", "parameters": parameters})
    file["agents"][0]["skills"].append("listBills")
    apply(file, deploy="production")
    assert acme.list_offered() == EVERYTHING | offered


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_deploy_prints_an_audience_that_changes_with_its_tool(acme, apply, file, dry_run):
    file["tools"][0]["auth"] = {"bearer": "shop_token"}
    changes = apply(file, deploy="production", dry_run=dry_run).changes
    assert "~ audience of weather of support in production: anonymous -> server" in changes


@pytest.mark.parametrize(("key", "first"), [("shop", "production"), ("orderStatus", "draft")])
def test_a_visitors_fixed_argument_lapses_under_a_tools_key_and_in_another_environment(
    apply, file, write, site, key, first
):
    document = f"{SHOP_DOCUMENT}        - {{name: region, in: query}}\n"
    write(document, "shop.yaml")
    del file["agents"][0]["deployments"]
    apply(file, deploy="production")
    api, metadata = site().api, {"x-tool-parameters": {f"openapi:{key}": {"region": "eu"}}}
    api.start(environment=first, visitor={"id": "ann", "metadata": metadata})
    write(document.replace("name: region", "name: area", 1), "shop.yaml")
    apply(file, deploy="production")
    error = api("POST", "sessions/", {"agent": "support", "visitor": {"id": "ann"}}, expect=409)["error"]
    assert error["code"] == "fixed_arguments_lapsed"
    api.start(visitor={"id": "ann", "metadata": {"x-tool-parameters": {}}})
    api.start(visitor={"id": "ann"})
