"""Each provider's API on loopback, written from its documentation: its routes, its sign-in and how it refuses one."""

import hashlib
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qsl

from apps.tools.definitions.compiling import compile_entry
from tests.support.tool_calls import call, no_files

KEY = "right-key-0123456789"
SETUPS = {
    "wikipedia": {"contact": "ops@acme.example"},
    "brave": {"api_key": KEY},
    "cloudinary": {"cloud_name": "acme", "api_key": 123456, "api_secret": KEY},
    "github": {"token": KEY},
    "gitlab": {"token": KEY},
    "gmail": {"client_id": "1-a.apps.googleusercontent.com", "client_secret": "client-secret", "refresh_token": KEY},
    "jira": {"email": "ana@acme.example", "api_token": KEY},
    "slack": {"token": KEY},
    "multion": {"api_key": KEY},
}


def basic(user):
    return "Basic " + b64encode(f"{user}:{KEY}".encode()).decode()


def mail_part(mime_type, text, filename=""):
    data = urlsafe_b64encode(text.encode()).decode().rstrip("=")
    return {"mimeType": mime_type, "filename": filename, "body": {"size": len(text), "data": data}}


def is_signed(request):
    fields = dict(parse_qsl(request.body.decode()))
    signed = [f"{n}={v}".replace("&", "%26") for n, v in fields.items() if n not in ("file", "api_key", "signature")]
    expected = hashlib.sha1(("&".join(sorted(signed)) + KEY).encode()).hexdigest()
    return "timestamp" in fields and (fields.get("api_key"), fields.get("signature")) == ("123456", expected)


def has_header(name, value):
    return lambda request: request.headers[name] == value


# How each tells a good key, and its answer to a bad one.
SIGN_INS = {
    "wikipedia": (lambda request: "ops@acme.example" in request.headers["User-Agent"], {"status": 403}),
    "brave": (
        has_header("X-Subscription-Token", KEY),
        {"status": 422, "body": {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "Invalid.", "status": 422}}},
    ),
    "cloudinary": (
        lambda r: is_signed(r) if r.path.endswith("/auto/upload") else r.headers["Authorization"] == basic(123456),
        {"status": 401, "body": {"error": {"message": "Invalid Signature"}}},
    ),
    "github": (
        lambda r: r.headers["Authorization"] == f"Bearer {KEY}" and r.headers["X-GitHub-Api-Version"] == "2022-11-28",
        {"status": 401, "body": {"message": "Bad credentials"}},
    ),
    "gitlab": (has_header("PRIVATE-TOKEN", KEY), {"status": 401, "body": {"message": "401 Unauthorized"}}),
    "gmail": (has_header("Authorization", "Bearer ya29.access"), {"status": 401, "body": {"error": {"code": 401}}}),
    "jira": (
        has_header("Authorization", basic("ana@acme.example")),
        {"body": {"issues": []}, "headers": {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}},
    ),
    "slack": (has_header("Authorization", f"Bearer {KEY}"), {"body": {"ok": False, "error": "invalid_auth"}}),
    "multion": (has_header("X_MULTION_API_KEY", KEY), {"status": 401, "body": {"message": "Unauthorized"}}),
}

PAGES = [
    {"pageid": 2, "title": "Tide pool", "index": 2, "extract": "A pool.", "fullurl": "https://w.example/Pool"},
    {"pageid": 1, "title": "Tide", "index": 1, "extract": "Tides rise.", "fullurl": "https://w.example/Tide"},
]
HIT = {"title": "Tides", "url": "https://t.example", "description": "High at 6.", "age": "1h", "family_friendly": True}
IMAGE = {
    "public_id": "a/cat",
    "secure_url": "https://res.example/acme/image/upload/v1/a/cat.jpg",
    "width": 8,
    "height": 6,
}
HUB_ISSUE = {
    **{
        "id": 900,
        "number": 7,
        "title": "Crash",
        "state": "open",
        "html_url": "https://g.example/7",
        "body": "It fails.",
    },
    **{"user": {"login": "ana"}, "labels": [{"name": "bug"}]},
}
LAB_ISSUE = {
    **{"id": 900, "iid": 7, "title": "Crash", "state": "opened", "web_url": "https://l.example/7", "labels": ["bug"]},
    **{"description": "It fails.", "author": {"username": "ana"}},
}
JIRA_ISSUE = {
    "key": "SHOP-7",
    "fields": {"summary": "Crash", "status": {"name": "Open"}, "assignee": None, "description": "It fails."},
}
EMAIL = {
    "id": "m1",
    "threadId": "t1",
    "payload": {
        "mimeType": "multipart/mixed",
        "headers": [{"name": "From", "value": "ana@a.example"}, {"name": "Message-Id", "value": "<1@a.example>"}],
        "parts": [
            {"parts": [mail_part("text/html", "<p>Olá</p>"), mail_part("text/plain", "Olá, où?")], "body": {"size": 0}},
            mail_part("text/plain", "Attached", "notes.txt"),
        ],
    },
}
NO_MORE = {"ok": True, "response_metadata": {"next_cursor": ""}}

ROUTES = {
    "wikipedia": {"GET /w/api.php": {"batchcomplete": True, "query": {"pages": PAGES}}},
    "brave": {
        "GET /web/search": {"web": {"results": [HIT]}, "query": {"more_results_available": True}},
        "GET /news/search": {"results": [HIT]},
        "GET /images/search": {"results": [HIT | {"properties": {"url": "https://t.example/i.png"}}]},
    },
    "cloudinary": {
        "POST /acme/auto/upload": IMAGE,
        "GET /acme/resources/image/upload/a%2Fcat": IMAGE,
        "POST /acme/resources/search": {"total_count": 1, "resources": [IMAGE]},
    },
    "github": {
        "GET /search/issues": {"total_count": 1, "items": [HUB_ISSUE]},
        "GET /repos/acme/shop/issues": [HUB_ISSUE, HUB_ISSUE | {"number": 8, "pull_request": {"url": "x"}}],
        "GET /repos/acme/shop/issues/7": HUB_ISSUE,
        "POST /repos/acme/shop/issues": HUB_ISSUE,
        "POST /repos/acme/shop/issues/7/comments": {"id": 1, "html_url": "https://g.example/7#1"},
    },
    "gitlab": {
        "GET /projects/acme%2Fshop/issues": [LAB_ISSUE],
        "GET /projects/acme%2Fshop/issues/7": LAB_ISSUE,
        "POST /projects/acme%2Fshop/issues": LAB_ISSUE,
        "POST /projects/acme%2Fshop/issues/7/notes": {"id": 1, "created_at": "2027-01-01"},
        "GET /projects/acme%2Fshop/merge_requests": [LAB_ISSUE],
    },
    "gmail": {
        "GET /messages": {"messages": [{"id": "m1", "threadId": "t1"}], "nextPageToken": "p2"},
        "GET /messages/m1": EMAIL,
        "POST /messages/send": {"id": "m2", "threadId": "t1", "labelIds": ["SENT"]},
        "POST /drafts": {"id": "d1", "message": {"id": "m3"}},
    },
    "jira": {
        "GET /search/jql": {"issues": [JIRA_ISSUE], "nextPageToken": "p2"},
        "GET /issue/SHOP-7": JIRA_ISSUE,
        "POST /issue": {"id": "1", "key": "SHOP-8", "self": "https://j.example/1"},
        "POST /issue/SHOP-7/comment": {"id": "1", "created": "2027-01-01"},
    },
    "slack": {
        "POST /chat.postMessage": {"ok": True, "channel": "C1", "ts": "1.2", "message": {"text": "Hi"}},
        "GET /conversations.list": NO_MORE | {"channels": [{"id": "C1", "name": "general", "is_channel": True}]},
        "GET /conversations.history": NO_MORE
        | {"messages": [{"type": "message", "user": "U1", "text": "Hi", "ts": "1"}]},
        "GET /search.messages": {"ok": True, "messages": {"matches": [{"channel": {"name": "general"}, "text": "Hi"}]}},
    },
    "multion": {
        "POST /browse": {"status": "DONE", "message": "Booked.", "url": "https://b.example", "session_id": "s1"},
        "POST /retrieve": {"status": "DONE", "data": [{"price": 3}]},
    },
}


def serve(server, provider):
    is_signed_in, refusal = SIGN_INS[provider]

    def respond(request, handler):
        if not is_signed_in(request):
            handler.reply(**refusal)
        elif (route := f"{request.method} {request.path}") in ROUTES[provider]:
            handler.reply(ROUTES[provider][route])
        else:
            handler.reply({"message": "Not Found"}, status=404)

    def give_token(request, handler):
        if dict(parse_qsl(request.body.decode())).get("refresh_token") == KEY:
            handler.reply({"access_token": "ya29.access", "expires_in": 3599})
        else:
            handler.reply({"error": "invalid_grant"}, status=400)

    server.fallback = respond
    server.on("POST", "/token", give_token)


def write_entry(server, provider, *, setup=None, **block):
    setup = SETUPS[provider] | ({"token_url": f"{server.url}/token"} if provider == "gmail" else {}) | (setup or {})
    return {"name": "service", "integration": {"provider": provider, "base_url": server.url, "setup": setup, **block}}


def call_service(server, provider, method, arguments, **block):
    serve(server, provider)
    return call(compile_entry(write_entry(server, provider, method=method, **block), no_files), arguments)
