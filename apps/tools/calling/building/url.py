import re
from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from apps.core.errors import Refused
from apps.core.outbound import origin_of, target_of
from apps.tools.calling.building import styles
from apps.tools.calling.building.styles import Pair, escape
from apps.tools.specs import Placement

Placed = Sequence[tuple[Placement, Any]]

PATH_PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
# Narrower, since a static query may hold JSON.
QUERY_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")
DOT_SEGMENT = re.compile(r"(?:^|[/\\])\.\.?(?:$|[/\\;])")


def split_template(path: str) -> tuple[str, str]:
    """A command's path and static query. A fragment, which documents use to tell operations apart, is not sent."""
    route, _, query = path.partition("#")[0].partition("?")
    return route, query


def list_placeholders(path: str) -> list[str]:
    route, query = split_template(path)
    return [*PATH_PLACEHOLDER.findall(route), *QUERY_PLACEHOLDER.findall(query)]


def list_query_names(query: str) -> list[str]:
    return [unquote_plus(pair.partition("=")[0]) for pair in query.split("&") if pair]


def build_url(base_url: str, path: str, in_path: Placed, in_query: Placed, keys: Sequence[Pair]) -> str:
    """The static query comes first, as it was written; then the arguments; then `keys`, which are credentials."""
    base, base_query = split_template(base_url)
    route, query = split_template(path)
    values = {placement.name: (placement, value) for placement, value in in_path if value is not None}
    base, route = (PATH_PLACEHOLDER.sub(lambda match: _fill_segment(match[1], values), part) for part in (base, route))
    static = [_fill_pair(pair, values) for pair in f"{base_query}&{query}".split("&")]
    fixed = [*list_query_names(f"{base_query}&{query}"), *(name for name, _ in keys)]
    pairs = styles.write_owned_pairs(_spread_query_strings(in_query), fixed, _write_query)
    pairs += [(name, escape(value)) for name, value in keys]
    query = "&".join(filter(None, [*static, *(f"{escape(name)}={text}" if name else text for name, text in pairs)]))
    url = f"{base.rstrip('/')}/{route.removeprefix('/')}" if route else base
    return origin_of(base) + target_of(f"{url}?{query}" if query else url)


def _fill_segment(name: str, values: dict[str, tuple[Placement, Any]]) -> str:
    placement, value = values.get(name, (None, None))
    if placement is None or value in ("", [], {}):
        raise Refused("bad_arguments", f"{name} is part of the URL's path, so it needs a value.", missing=[name])
    encode = partial(quote, safe="/:@!$&'()*+,=") if placement.allow_reserved else escape
    text = styles.write_single(placement, value, encode)
    # Judged decoded, since some servers and proxies decode a path before they route it.
    plain = styles.check_one_line(name, unquote(text))
    if not text or DOT_SEGMENT.search(plain) or value in (".", ".."):
        raise Refused("bad_arguments", f"{name} is part of the URL's path, so it cannot be empty or hold ./ or ../")
    return text


def _fill_pair(pair: str, values: dict[str, tuple[Placement, Any]]) -> str:
    if not all(name in values for name in QUERY_PLACEHOLDER.findall(pair)):
        return ""
    return QUERY_PLACEHOLDER.sub(lambda match: styles.write_single(*values[match[1]], escape), pair)


def _spread_query_strings(placed: Placed) -> Placed:
    """An argument that is the whole query string is a form's fields, or else one value without a name."""

    def spread(placement: Placement, value: Any) -> Placement:
        is_form = isinstance(value, dict) and not styles.is_json(placement.media_type or "")
        return Placement("query", "", media_type=None if is_form else placement.media_type)

    return [(spread(p, value) if p.location == "querystring" else p, value) for p, value in placed]


def _write_query(placement: Placement, value: Any) -> list[Pair]:
    is_reserved_kept = placement.allow_reserved and placement.name
    return styles.write_pairs(placement, value, styles.escape_reserved if is_reserved_kept else escape)
