import pytest

from apps.agents.drafts.editing import remove_skill
from apps.agents.models import Skill
from apps.core.errors import Refused
from apps.tools.models import Tool
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says
from tests.support.use_cases import save_agent, save_skill


def fixing(key="api_call:lookup_order", **arguments):
    return {"x-tool-parameters": {key: arguments}}


def test_the_model_neither_sees_nor_overrides_a_fixed_argument(api, agent, model_server, customer_api):
    model_server.script(calls("lookup_order", order_id=1, region="us"), says("Found."), says("Bye."))
    chat = api.start(metadata=fixing(region="eu-secret"))
    [call] = chat.send("Order 1 in us?")["calls"]
    chat.send("Thanks")

    assert customer_api.last.query == [("region", "eu-secret")]
    assert call["fixed_by"] == {"region": "session"}
    assert list(model_server.last_tools["lookup_order"]["parameters"]["properties"]) == ["order_id"]
    assert "eu-secret" not in str(model_server.requests)


def test_session_beats_visitor_beats_agent_argument_by_argument(api, agent, model_server):
    save_agent(agent=agent, actor=None, metadata=fixing(order_id=1, region="agent"))
    deploy(agent)
    visitor = {"id": "ann", "metadata": fixing(order_id=2, region="visitor")}

    def call_in(**session):
        model_server.script(calls("lookup_order"), says("Found."))
        [call] = api.start(**session).send("My order?")["calls"]
        return call["arguments"], call["fixed_by"]

    assert call_in() == ({"order_id": 1, "region": "agent"}, {"order_id": "agent", "region": "agent"})
    assert call_in(visitor=visitor, metadata=fixing(order_id=3)) == (
        {"order_id": 3, "region": "visitor"},
        {"order_id": "session", "region": "visitor"},
    )
    assert call_in(visitor={"id": "ann"})[0] == {"order_id": 2, "region": "visitor"}


@pytest.mark.parametrize(("command", "argument"), [("find_order", "region"), ("lookup_order", "area")])
def test_a_rename_does_not_free_what_was_fixed_for_a_visitor(api, agent, workspace, command, argument):
    api.start(visitor={"id": "ann", "metadata": fixing(region="eu")})
    remove_skill(skill=agent.skills.get(release__name="lookup_order"), actor=None)
    entry = function_entry(command, "https://shop.example/orders", **{argument: "string"})
    renamed = make_tool(workspace, entry, tool=Tool.unscoped.get(name="lookup_order"))
    save_skill(skill=Skill(agent=agent, tool=renamed), actor=None)
    deploy(agent)

    error = api("POST", "sessions/", {"agent": "support", "visitor": {"id": "ann"}}, expect=409)["error"]

    assert "region of api_call:lookup_order" in error["message"]
    api.start(visitor={"id": "ann", "metadata": fixing(f"api_call:{command}", **{argument: "eu"})})
    api.start(visitor={"id": "ann"})


def test_what_is_fixed_for_one_agent_does_not_keep_a_visitor_from_another(api, agent, workspace):
    deploy(make_agent(workspace, name="sales"))
    api.start(visitor={"id": "ann", "metadata": fixing(region="eu")})
    api("POST", "sessions/", {"agent": "sales", "visitor": {"id": "ann"}}, expect=201)


@pytest.mark.parametrize(
    ("metadata", "cause"),
    [
        (fixing("api_call:lookup_ordr", region="eu"), "matches none"),
        (fixing("function:lookup_order", region="eu"), "Did you mean api_call:lookup_order?"),
        (fixing(regoin="eu"), "no argument named regoin"),
        (fixing(region=None), "no value"),
        ({"x-tool-parameters": ["region"]}, "give an object"),
    ],
)
def test_a_key_that_would_fix_nothing_is_an_error_in_every_scope(api, agent, metadata, cause):
    for body in ({"metadata": metadata}, {"visitor": {"id": "ann", "metadata": metadata}}):
        assert cause in api("POST", "sessions/", {"agent": "support", **body}, expect=400)["error"]["message"]
    with pytest.raises(Refused, match=cause):
        save_agent(agent=agent, actor=None, metadata=metadata)


def test_a_fixed_only_argument_without_its_value_refuses_the_call(api, agent, model_server, customer_api):
    skill = agent.skills.get(release__name="lookup_order")
    skill.fixed_only = {"lookup_order": ["region"]}
    save_skill(skill=skill, actor=None)
    deploy(agent)
    model_server.script(calls("lookup_order", order_id=1, region="us"), says("I cannot."))

    [call] = api.start().send("Order 1 in us?")["calls"]

    assert (call["status"], customer_api.received) == ("failed", [])
    assert "only the site can set" in call["error"]


def test_a_fixed_value_of_the_wrong_type_fails_the_call_without_reaching_the_model(api, agent, model_server):
    model_server.script(calls("lookup_order", region="eu"), says("I cannot."))
    [call] = api.start(metadata=fixing(order_id="hidden-text")).send("My order in eu?")["calls"]
    assert call["status"] == "failed"
    assert "hidden-text" not in str(model_server.requests)


def test_an_empty_fixed_value_does_not_lift_the_filter(workspace, api, customer_api, model_server):
    entry = function_entry("list_orders", customer_api.url, required=[], customer_id="integer")
    deploy(make_agent(workspace, make_tool(workspace, entry)))
    for nothing in ("", [], {}):
        fixed = {"x-tool-parameters": {"api_call:list_orders": {"customer_id": nothing}}}
        refusal = api("POST", "sessions/", {"agent": "support", "metadata": fixed}, expect=400)
        assert "gives customer_id no value" in refusal["error"]["message"]
