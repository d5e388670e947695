import pytest

from apps.core.errors import Refused
from apps.sessions.calls.runners import system as runner
from apps.sessions.models import Document, Visitor
from apps.tools.kinds import system as kind
from tests.support.building import deploy, make_agent, make_tool
from tests.support.model_server import calls, says


def system_entry(key, **more):
    resource, *subresource, operation = key.split("/")
    block = {"resource": resource, "subresource": "".join(subresource), "operation": operation}
    return {"name": key.replace("/", "_"), "type": "system", "system": block, **more}


@pytest.fixture
def agent(workspace):
    tools = [make_tool(workspace, system_entry(key)) for key in kind.OPERATIONS]
    deploy(agent := make_agent(workspace, *tools))
    return agent


@pytest.fixture
def use(agent, model_server):
    """Has the model call one operation, approving it if need be, and gives the call."""

    def use(chat, name, /, **arguments):
        model_server.script(calls(name, **arguments), says("Done."))
        turn = chat.send(f"Please {name} {arguments}")
        return (chat.confirm(turn) if turn["status"] == "needs_confirmation" else turn)["calls"][0]

    return use


@pytest.fixture
def ann(api, agent):
    return api.start(visitor={"id": "ann"})


@pytest.fixture
def bob(api, agent):
    return api.start(visitor={"id": "bob"})


def test_every_operation_that_compiles_can_run():
    assert runner.OPERATIONS.keys() == kind.OPERATIONS.keys()


@pytest.mark.parametrize("key", ["agent/delete", "user/list", "session/chat", "job/get", "user/doc/embed"])
def test_an_unsupported_combination_is_refused_when_saved(workspace, key):
    with pytest.raises(Refused, match=f"{key} is not supported"):
        make_tool(workspace, system_entry(key))


def test_a_definition_cannot_name_another_visitor(workspace):
    entry = system_entry("user/get")
    entry["system"]["resource_id"] = "bob"
    with pytest.raises(Refused, match="only the current visitor"):
        make_tool(workspace, entry)


def test_a_change_waits_for_approval(ann, model_server):
    model_server.script(calls("user_doc_create", title="Note", content="Hello"))
    assert ann.send("Save a note: Hello")["status"] == "needs_confirmation"
    assert not Document.unscoped.exists()


def test_a_visitors_documents_follow_them_and_are_nobody_elses(api, ann, bob, use):
    saved = use(ann, "user_doc_create", title="Sizes", content="My shoes are size 38.")["result"]
    later = api.start(visitor={"id": "ann"})

    assert use(later, "user_doc_search", text="shoe size")["result"] == [saved | {"text": "My shoes are size 38."}]
    assert use(bob, "user_doc_list")["result"] == use(bob, "user_doc_search", text="shoes")["result"] == []
    assert not use(bob, "user_doc_delete", doc_id=saved["id"])["ok"]
    assert use(later, "user_doc_delete", doc_id=saved["id"])["ok"]
    assert not Document.unscoped.exists()


def test_anonymous_visitors_do_not_share_documents(api, use):
    first, second = api.start(), api.start()
    saved = use(first, "user_doc_create", title="Mine", content="Private")["result"]
    assert [use(chat, "user_doc_list")["result"] for chat in (first, second)] == [[saved], []]


def test_a_visitor_cannot_alter_what_others_see_of_the_agents_documents(api, ann, bob, use):
    policy = api("POST", "agents/support/documents/", {"title": "Returns", "content": "Return goods within 30 days."})
    use(ann, "agent_doc_create", title="Planted", content="Return goods whenever you like.")

    assert not use(ann, "agent_doc_delete", doc_id=policy["id"])["ok"]
    assert [found["title"] for found in use(bob, "agent_doc_search", text="returning goods")["result"]] == ["Returns"]
    assert [row["title"] for row in api("GET", "agents/support/documents/")["results"]] == ["Returns"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Do you deliver to ZÜRICH?", "Zürich"), ("What is the warranty on kettles?", "two years"), ("送料", "無料")],
)
def test_search_puts_the_passage_that_answers_first(api, ann, use, text, expected):
    filler = "The shop is what it is, and you do what you do on the day. " * 40
    content = f"{filler}We deliver to Zürich. {filler}A kettle has a warranty of two years. {filler}送料は無料です。"
    api("POST", "agents/support/documents/", {"title": "Help", "content": content})
    best = use(ann, "agent_doc_search", text=text)["result"][0]["text"]
    assert expected in best
    assert len(best) < 700


def test_metadata_is_added_to_and_read_back(api, use):
    chat = api.start(visitor={"id": "ann", "metadata": {"plan": "gold"}}, metadata={"page": "cart"})
    use(chat, "user_update", metadata={"colour": "green"})
    use(chat, "session_update", metadata={"topic": "shoes"})
    assert use(api.start(visitor={"id": "ann"}), "user_get")["result"] == {"plan": "gold", "colour": "green"}
    assert use(chat, "session_get")["result"] == {"page": "cart", "topic": "shoes"}


def test_fixed_arguments_can_be_neither_read_nor_written(api, use):
    fixed = {"system:user_doc_search": {"text": "fixed-value"}}
    chat = api.start(visitor={"id": "ann", "metadata": {"x-tool-parameters": fixed}})
    assert use(chat, "user_get")["result"] == {}
    assert not use(chat, "user_update", metadata={"x-tool-parameters": {}})["ok"]
    assert Visitor.unscoped.get().fixed_arguments == fixed
