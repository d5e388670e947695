import re
import shlex

import pytest
from django.core.management import call_command

from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.tools.definitions.compiling import compile_entry, write_entry
from apps.tools.kinds.integration.catalogue import list_providers
from tests.support.building import deploy, make_agent, make_tool
from tests.support.manual import DOCS, read_examples
from tests.support.model_server import calls, says
from tests.support.tool_calls import call, no_files
from tests.support.use_cases import set_base_url, set_deployment_secret
from tests.tools.integrations import services
from tests.tools.integrations.services import KEY, SETUPS, serve

MANUAL = (DOCS / "integrations.md").read_text()
SEARCH, SHOP_ISSUES, PARCELS = read_examples("integrations.md", "yaml")


def define(provider, **block):
    return compile_entry(
        {"name": "web", "type": "integration", "integration": {"provider": provider, **block}}, no_files
    )


@pytest.fixture
def own_folder(tmp_path, settings):
    settings.INTEGRATIONS_DIR = str(tmp_path)
    (tmp_path / "parcels.yaml").write_text(PARCELS)
    return tmp_path


@pytest.mark.parametrize("key", ["api_key", "brave_api_key"])
def test_a_literal_key_becomes_a_secret(key):
    compiled = define("brave", method="search", setup={key: f" {KEY}\n"})
    assert compiled.secret_values == {"web_api_key": KEY}
    assert KEY not in repr(compiled.tool)
    assert [command.name for command in compiled.tool.commands] == ["web"]


@pytest.mark.parametrize(
    ("setup", "secret"), [({"api_key": "<BRAVE_API_KEY>"}, "brave_api_key"), (None, "web_api_key")]
)
def test_a_key_that_is_still_to_come_is_reported(setup, secret):
    compiled = define("brave", setup=setup)
    assert (compiled.tool.secret_names, compiled.secret_values) == ([secret], {})
    assert f"Give the secret {secret} its value" in compiled.problems[0].message


def test_juleps_cloudinary_entry_loads():
    setup = {"cloudinary_cloud_name": "acme", "cloudinary_api_key": 12, "cloudinary_api_secret": KEY, "params": {}}
    compiled = define("cloudinary", method="media_upload", setup=setup, arguments={"return_base64": True})
    assert compiled.tool.commands[0].path == "/acme/auto/upload"
    assert [problem.where for problem in compiled.problems] == ["return_base64"]


@pytest.mark.parametrize("site", ["acme", "acme.atlassian.net", " https://acme.atlassian.net/jira/your-work "])
def test_a_site_is_read_as_people_paste_it(site):
    assert (
        define("jira", setup=SETUPS["jira"] | {"site": site}).tool.base_url == "https://acme.atlassian.net/rest/api/2"
    )


@pytest.mark.parametrize(
    ("provider", "block", "words"),
    [
        ("../brave", {}, "is not an integration. Use one of brave, cloudinary"),
        ("brave", {"method": "serch"}, "Did you mean search?"),
        ("brave", {"setup": {"apikey": KEY}}, "Did you mean api_key?"),
        ("brave", {"setup": {"api_key": "a", "brave_api_key": "b"}}, "under two names"),
        ("brave", {"arguments": {"cuont": 1}}, "Did you mean count?"),
        ("brave", {"arguments": {"count": 99}}, "integration.arguments: count"),
        ("jira", {"setup": SETUPS["jira"]}, "Site is needed"),
        ("wikipedia", {"setup": {"language": "other.example/"}}, "Language is not valid"),
        ("cloudinary", {"setup": {"cloud_name": "<CLOUD_NAME>"}}, "<CLOUD_NAME> is a placeholder"),
    ],
)
def test_a_fault_is_named(provider, block, words):
    with pytest.raises(Refused, match=re.escape(words)):
        define(provider, **block)


@pytest.mark.parametrize("provider", SETUPS)
def test_an_exported_integration_is_the_same_tool(provider):
    tool = define(provider, setup=SETUPS[provider], base_url="https://proxy.example").tool
    assert compile_entry(write_entry(tool), no_files).tool == tool


def test_an_argument_that_leaves_commands_unlimited_is_reported():
    compiled = define("jira", setup=SETUPS["jira"] | {"site": "acme"}, arguments={"project": "SHOP"})
    assert "search_issues, get_issue" in compiled.problems[0].message


def test_the_manuals_command_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    (tmp_path / "search.yaml").write_text(SEARCH)
    monkeypatch.chdir(tmp_path)
    line, _, output = read_examples("integrations.md", "console")[0].removeprefix("$ callboard ").partition("\n")
    call_command(*shlex.split(line))
    assert capsys.readouterr().out == output


def test_the_manual_lists_each_providers_commands_and_marks_the_writes():
    for name in list_providers():
        commands = define(name, setup=SETUPS[name], base_url="https://proxy.example").tool.commands
        listed = ", ".join(f"**`{c.name}`**" if c.is_write else f"`{c.name}`" for c in commands)
        assert re.search(rf"(?m)^\| `{name}` \|.*\| {re.escape(listed)} \|$", MANUAL)


def test_a_deployment_runs_the_manuals_repository_tool_on_its_own_url(workspace, api, model_server, customer_api):
    serve(customer_api, "github")
    fixed = {"x-tool-parameters": {"integration:shop_issues": {"state": "open"}}}
    agent = make_agent(workspace, make_tool(workspace, load_document(SHOP_ISSUES)), metadata=fixed)
    deploy(agent)
    set_base_url(agent=agent, environment="production", skill="shop_issues", url=customer_api.url, actor=None)
    set_deployment_secret(agent=agent, environment="production", name="github_token", value=KEY, actor=None)
    model_server.script(calls("list_issues", repo="payroll", state="closed"), says("One is open."))
    turn = api.start().send("Which issues are there?")
    assert (turn["answer"], turn["calls"][0]["fixed_by"]) == ("One is open.", {"state": "agent"})
    assert turn["calls"][0]["result"][0]["title"] == "Crash"
    assert customer_api.last.target == "/repos/acme/shop/issues?per_page=20&state=open"


def test_a_write_made_through_the_api_waits_for_approval(workspace, api, model_server, customer_api):
    serve(customer_api, "slack")
    api(
        "POST", "tools/", {"definition": services.write_entry(customer_api, "slack", method="post_message")}, expect=201
    )
    deploy(make_agent(workspace, workspace.tool_set(manager="unscoped").get()))
    model_server.script(calls("service", channel="C1", text="Hi"), says("Posted."))
    chat = api.start()
    turn = chat.send("Say hi in C1")
    assert (turn["status"], customer_api.received) == ("needs_confirmation", [])
    assert chat.confirm(turn)["calls"][0]["result"] == {"channel": "C1", "ts": "1.2"}


def test_one_data_file_adds_a_provider(own_folder, customer_api):
    assert define("parcels", setup={"api_key": KEY}).tool.base_url == "https://eu.parcels.example/v1"
    compiled = define("parcels", setup={"api_key": KEY}, base_url=customer_api.url)
    customer_api.answer("GET", "/parcels/P1", {"parcel": {"status": "sorted", "city": "Leeds", "weight": 2}})
    customer_api.answer("GET", "/parcels/P2", {"success": False, "reason": "Unknown number"})
    assert call(compiled, {"number": "P1"}).value == {"status": "sorted", "city": "Leeds"}
    assert customer_api.last.headers["X-Api-Key"] == KEY
    failed = call(compiled, {"number": "P2"})
    assert (failed.error, failed.value) == ("Parcels refused the request.", {"error": "Unknown number"})


def test_a_release_outlives_its_data_file(own_folder, workspace, api, model_server, customer_api):
    block = {"provider": "parcels", "setup": {"api_key": KEY}, "base_url": customer_api.url}
    deploy(make_agent(workspace, make_tool(workspace, {"name": "parcels", "integration": block})))
    (own_folder / "parcels.yaml").unlink()
    customer_api.answer("GET", "/parcels/P2", {"success": False})
    model_server.script(calls("track", number="P2"), says("I could not find it."))
    assert api.start().send("Where is P2?")["calls"][0]["error"] == "Parcels refused the request."


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("title: Parcels", "titel: Parcels", "mend parcels.yaml: titel"),
        ("body.success == `false`", "body.success ==", "JMESPath is not valid"),
        ("    result_path", "    before: sign_it\n    result_path", "before.sign_it"),
        ("default: eu", "pattern: '('", "The pattern is not valid"),
        ("${region}", "${zone}", "not under `setup`"),
        ("/parcels/{number}", "/parcels/{number}?k=${api_key}", "Use it under `auth`"),
    ],
)
def test_a_faulty_data_file_is_refused_and_takes_no_other_with_it(own_folder, old, new, words):
    (own_folder / "parcels.yaml").write_text(PARCELS.replace(old, new))
    with pytest.raises(Refused, match=re.escape(words)):
        define("parcels", setup={"api_key": KEY})
    assert "brave" in list_providers()
