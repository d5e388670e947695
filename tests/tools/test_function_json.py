import gzip
import json

import pytest

from apps.core.errors import Refused
from apps.tools.importing.function_json import list_functions, pull_functions, read_functions
from apps.tools.specs import Command
from tests.support.shared_data import DATA, needs_shared_data

PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
BARE = {"name": "weather", "description": "Gets the weather.", "parameters": PARAMETERS}
FLAT = {"type": "function", **BARE, "strict": None}
NESTED = {"type": "function", "function": BARE}
WEATHER = Command("weather", "Gets the weather.", PARAMETERS)


@pytest.mark.parametrize(
    "document",
    [
        *(BARE, FLAT, NESTED, [FLAT, NESTED], {"model": "m", "functions": [BARE]}),
        {"name": "Assistant", "tools": [{"type": "web_search"}, {"type": "mcp", "name": "x"}, NESTED]},
        {"object": "list", "data": [{"name": None, "tools": [FLAT]}, {"name": "Idle", "tools": []}]},
    ],
)
def test_every_shape_gives_the_same_command(document):
    assert read_functions(json.dumps(document)) == [WEATHER]


def test_names_are_made_valid_and_distinct():
    functions = [{"name": "math.sum"}, {"name": "math sum", "description": "Adds."}]
    assert [command.name for command in list_functions(functions)] == ["math_sum", "math_sum_2"]


@pytest.mark.parametrize("text", ["", "[]", "hello", '{"parameters": {}}', '{"name": "f", "parameters": "none"}'])
def test_other_text_is_refused(text):
    with pytest.raises(Refused):
        read_functions(text)


@needs_shared_data
def test_functions_that_users_wrote_all_load():
    with gzip.open(DATA / "bfcl" / "live_multiple.jsonl.gz") as lines:
        for functions in (json.loads(line)["function"] for line in lines):
            assert len(list_functions(functions)) == len(functions)


def test_pulling_reads_every_page(customer_api):
    def answer(request, handler):
        is_first = "after" not in dict(request.query)
        agent = {"id": "agent_1", "tools": [FLAT] if is_first else [FLAT, {"type": "function", "name": "other"}]}
        handler.reply({"data": [agent], "has_more": is_first})

    customer_api.on("GET", "/v1/agents", answer)
    assert pull_functions("key-1234", f"{customer_api.url}/v1/") == [WEATHER, Command("other")]
    sent = customer_api.last
    assert (sent.headers["OpenAI-Beta"], sent.headers["Authorization"]) == ("agents=v1", "Bearer key-1234")
    assert ("after", "agent_1") in sent.query


@pytest.mark.parametrize(("status", "message"), [(401, "Check the API key"), (404, "Paste"), (500, "Bad REDACTED")])
def test_a_failed_pull_says_what_to_do(customer_api, status, message):
    customer_api.answer("GET", "/agents", {"error": {"message": "Bad key-1234"}}, status=status)
    with pytest.raises(Refused, match=message):
        pull_functions("key-1234", customer_api.url)
