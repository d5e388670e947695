import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from apps.core.errors import Refused
from apps.core.outbound import Request
from apps.tools.calling.building import styles
from apps.tools.calling.building.body import build_body
from apps.tools.calling.building.styles import Pair
from apps.tools.calling.building.url import Placed, build_url
from apps.tools.specs import Command, Placement, ToolSpec

HTTP_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
METHOD = re.compile(r"(?!CONNECT$)[A-Z][A-Z-]{2,31}")
ACCEPT = "application/json, text/plain, */*"
# These say where a request goes and how it is framed, which is for the HTTP client alone.
TRANSPORT_HEADERS = frozenset(
    {"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "expect", "accept-encoding"}
)
escape_cookie = partial(quote, safe="!#$&'()*+/:<=>?@[]^`{|}")


class Proof(NamedTuple):
    """A credential as it goes on the wire."""

    location: str
    name: str
    value: str


def build_request(
    tool: ToolSpec, command: Command, arguments: dict[str, Any], proofs: Sequence[Proof] = (), idempotency_key: str = ""
) -> Request:
    """Raises `Refused("bad_arguments")` for a value that could not stay a value in its place."""
    base_url = find_base_url(tool, command)
    placed: dict[str, list[tuple[Placement, Any]]] = defaultdict(list)
    for name, placement in command.placements.items():
        # Those not given are listed too, so that no other argument's members can take their names.
        value = arguments.get(name, ... if placement.location == "body" else None)
        placed[placement.location].append((placement, value))
    keys: dict[str, list[Pair]] = defaultdict(list)
    for proof in proofs:
        keys[proof.location].append((proof.name, proof.value))

    in_path = [*placed["path"], *((Placement("path", name, allow_reserved=True), key) for name, key in keys["path"])]
    url = build_url(base_url, command.path, in_path, [*placed["query"], *placed["querystring"]], keys["query"])
    body, content_type = build_body(command, placed["body"], keys["body"]) or (None, "")

    # Later entries win over earlier ones of the same name.
    layers = [("Accept", ACCEPT)]
    if idempotency_key:
        layers.append(("Idempotency-Key", idempotency_key))
    layers += [(p.name, styles.write_single(p, value, str)) for p, value in placed["header"] if value is not None]
    if content_type:
        layers.append(("Content-Type", content_type))
    fixed = [*command.headers.items(), *keys["header"]]
    layers += [pair for pair in fixed if not (pair[0].lower() == "content-type" and "boundary=" in content_type)]
    if cookies := _write_cookies(placed["cookie"], keys["cookie"], fixed):
        layers.append(("Cookie", cookies))
    named = {name.lower(): (name, styles.check_one_line(name, value).strip()) for name, value in layers}
    headers = dict(pair for name, pair in named.items() if name not in TRANSPORT_HEADERS)
    return Request(command.method, url, headers, body)


def find_base_url(tool: ToolSpec, command: Command) -> str:
    base_url = command.base_url or tool.base_url
    if "://" not in base_url:
        raise Refused("no_base_url", f"{tool.name} has no endpoint URL. Set one, such as https://api.example.com.")
    return base_url


def _write_cookies(placed: Placed, keys: list[Pair], fixed_headers: list[Pair]) -> str:
    static = [item.strip() for name, value in fixed_headers if name.lower() == "cookie" for item in value.split(";")]
    static += [f"{name}={value}" for name, value in keys]
    pairs = styles.write_owned_pairs(placed, [item.partition("=")[0] for item in static], _write_cookie)
    return "; ".join([*static, *(f"{quote(name, safe='[]$!*+')}={text}" for name, text in pairs)])


def _write_cookie(placement: Placement, value: Any) -> list[Pair]:
    def encode(text: str) -> str:
        styles.check_one_line(placement.name, text)
        # The "cookie" style sends values as they are, but a semicolon would start another cookie.
        return text.replace(";", "%3B") if placement.style == "cookie" else escape_cookie(text)

    return styles.write_pairs(placement, value, encode)
