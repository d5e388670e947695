import pytest

from apps.core.errors import Refused
from apps.tools.importing.curl import parse_curl
from tests.support.tool_calls import call

ORDER = {"note": "it's 50% & é", "lines": [{"sku": "H1"}]}


def replay(server, text, **arguments):
    """Calls the function with its samples, and returns what arrived."""
    compiled = parse_curl(text.replace("URL", server.url))
    properties = compiled.tool.commands[0].parameters["properties"]
    samples = {name: schema["examples"][0] for name, schema in properties.items() if "examples" in schema}
    result = call(compiled, samples | arguments)
    assert result.ok, result.error
    assert not [value for value in compiled.secret_values.values() if value in repr(compiled.tool)]
    return server.last


@pytest.mark.parametrize(
    "text",
    [
        r"""curl 'URL/orders?dry=true' \
          -H 'authorization: Bearer tok-123' -H 'content-type: application/json' -H 'sec-fetch-mode: cors' \
          --data-raw $'{"note":"it\'s 50% & \u00e9","lines":[{"sku":"H1"}]}' --compressed""",
        r"""curl --location --request POST 'URL/orders?dry=true' \
          --header 'Authorization: Bearer tok-123' --header 'Content-Type: application/json' --data '{
            "note": "it'\''s 50% & é", "lines": [{"sku": "H1"}]
          }'""",
        'curl ^"URL/orders?dry=true^" ^\r\n  -H ^"authorization: Bearer tok-123^" ^\r\n  --data-raw '
        r'^"^{^\^"note^\^":^\^"it' + "'" + r's 50^% ^& é^\^",^\^"lines^\^":^[^{^\^"sku^\^":^\^"H1^\^"^}^]^}^"',
        'curl.exe -sSXPOST "URL/orders?dry=true" ^\n --oauth2-bearer tok-123 `\n '
        r'--json "{\"note\":\"it' + "'" + r's 50% & é\",\"lines\":[{\"sku\":\"H1\"}]}"',
        r"""```sh
# Place an order
$ curl -o out.json URL/orders?dry=true \ -H "Authorization: Bearer tok-123" \
  -d "{\"note\":\"it's 50% & é\",\"lines\":[{\"sku\":\"H1\"}]}" | jq .id
```""",
    ],
    ids=["browser", "postman", "cmd", "windows by hand", "documentation"],
)
def test_each_way_of_copying_gives_the_same_request(customer_api, text):
    sent = replay(customer_api, text)
    assert (sent.method, sent.target, sent.json) == ("POST", "/orders?dry=true", ORDER)
    assert (sent.headers["Authorization"], sent.headers["Content-Type"]) == ("Bearer tok-123", "application/json")
    assert "sec-fetch-mode" not in sent.headers


def test_samples_become_typed_parameters_and_keys_become_secrets():
    compiled = parse_curl("curl 'https://a.example/v1/orders/42/lines/:line?limit=5&zip=02134&tag[]=a&api_key=abc'")
    [command] = compiled.tool.commands
    assert (command.name, command.path) == ("get_orders_lines", "/v1/orders/{order_id}/lines/{line}")
    assert command.parameters["properties"] == {
        "order_id": {"type": "string", "examples": ["42"]},
        "line": {"type": "string"},
        "limit": {"type": "integer", "examples": [5]},
        "zip": {"type": "string", "examples": ["02134"]},
        "tag": {"type": "array", "items": {"type": "string"}, "examples": [["a"]]},
    }
    assert list(compiled.secret_values.values()) == ["abc"]


def test_a_form_with_a_key_for_a_user_name(customer_api):
    sent = replay(customer_api, "curl URL/charges -u sk_1234: -d amount=5 -d 'meta[a]=b' --data-urlencode 'q=x&y'")
    assert (sent.body, sent.headers["Authorization"]) == (b"amount=5&meta%5Ba%5D=b&q=x%26y", "Basic c2tfMTIzNDo=")


def test_get_moves_the_data_to_the_query(customer_api):
    sent = replay(customer_api, "curl -G URL/s -d q=1 -b 'sid=abcd; x=wxyz'")
    assert (sent.method, sent.target, sent.headers["Cookie"]) == ("GET", "/s?q=1", "sid=abcd; x=wxyz")


def test_multipart_fields_and_whole_bodies(customer_api):
    assert b'name="subject"\r\n\r\nLate\r\n' in replay(customer_api, "curl URL --form 'subject=\"Late\"'").body
    assert replay(customer_api, "curl URL --json '[1, 2]'").json == [1, 2]
    assert replay(customer_api, "curl URL -H 'Content-Type: text/plain' -d a=b").body == b"a=b"


def test_a_shell_variable_is_reported_and_not_expanded(monkeypatch):
    monkeypatch.setenv("API_KEY", "from the environment")
    compiled = parse_curl('curl https://a.example -k -H "Authorization: Bearer $API_KEY"')
    assert (compiled.tool.secret_names, compiled.secret_values) == (["api_key"], {})
    assert [problem.where for problem in compiled.problems] == ["token", "--insecure"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wget https://a.example", "not a cURL command"),
        ("curl -X POST", "must have one URL"),
        ("curl 'https://a.example", "never closed"),
        ("curl https://a.example -H", "no value"),
        ("curl https://a.example -d @order.json", "reads a file"),
        ("curl https://a.example -F photo=@me.png", "reads a file"),
        ("curl {{baseUrl}}/orders", "starts with a variable"),
        ("curl https://a.example --json '{a: 1}'", "but the body is not"),
        ("curl ftp://a.example/x", "must start with http"),
    ],
)
def test_what_cannot_be_carried_over_is_refused(text, message):
    with pytest.raises(Refused, match=message):
        parse_curl(text)
