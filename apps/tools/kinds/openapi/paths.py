"""Finds a document's operations, and reads the many ways in which people write a path template."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote_plus

from apps.tools.calling.building.url import list_placeholders
from apps.tools.kinds.openapi.document import Document, Node, as_mapping

METHODS = frozenset({"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"})
# {id}; {+path}, {path+}, {*path} and {name=shelves/*}, which span segments; {id:[0-9]{4}}; Postman's {{id}}.
PLACEHOLDER = re.compile(r"\{\{([^{}/]+)\}\}|\{((?:[^{}]|\{[\d,]+\})+)\}")
QUERY_TEMPLATE = re.compile(r"\{[?&]([^{}]*)\}")
ROUTER_PLACEHOLDER = re.compile(r"(?<=/):(\w+)|<(?:\w+:)?(\w+)>")


class Operation(NamedTuple):
    method: str
    path: str
    path_item: Node
    members: Node


class Template(NamedTuple):
    path: str
    # Each placeholder, and whether its value may hold slashes.
    placeholders: dict[str, bool]
    static_names: set[str]
    # Query parameters that the path itself asks for.
    query_names: list[str]


def list_operations(document: Document) -> Iterator[Operation]:
    for section in ("paths", "x-ms-paths"):
        for path, declared in as_mapping(document.root.get(section)).items():
            if path.startswith("x-"):
                continue
            document.where = path
            item = document.follow(declared)
            listed = {key: value for key, value in item.items() if key.lower() in METHODS}
            for method, operation in (listed | as_mapping(item.get("additionalOperations"))).items():
                # Some generators write null for each method that a path lacks.
                if operation is not None:
                    yield Operation(method.upper(), path, item, document.follow(operation))


def read_template(path: str, *, in_path: set[str], in_query: set[str]) -> Template:
    """`in_path` and `in_query` are the names of the parameters that the operation declares."""
    placeholders: dict[str, bool] = {}

    def simplify(match: re.Match[str]) -> str:
        written = name = match[1] or match[2]
        if written not in in_path or "/" in written:
            name = re.split("[=:]", written)[0].strip("+*?#./; ") or "path"
        is_greedy = bool(re.search(r"^[+*]|^[^:]*[+*]$|=.*(/|\*\*)|:(path|\.[*+])$", written))
        placeholders[name] = is_greedy
        return f"{{{name}}}"

    query_names = [name.strip("* ") for names in QUERY_TEMPLATE.findall(path) for name in names.split(",")]
    path = ROUTER_PLACEHOLDER.sub(
        lambda match: f"{{{name}}}" if (name := match[1] or match[2]) in in_path else match[0], path.strip()
    )
    path, mark, fragment = PLACEHOLDER.sub(simplify, QUERY_TEMPLATE.sub("", path)).partition("#")
    route, _, query = path.partition("?")
    static, static_names = [], set()
    for pair in filter(None, query.split("&")):
        key, _, value = pair.partition("=")
        key = unquote_plus(key)
        if "{" in key or (key in in_query and (not value or "{" in value)):
            continue
        if re.fullmatch(r"\{[\w.-]+\}", value) and value[1:-1] not in in_path:
            query_names.append(key)
            continue
        static.append(pair)
        static_names.add(key)
    path = f"{'' if route.startswith('/') else '/'}{route}{'?' if static else ''}{'&'.join(static)}"
    used = {name: placeholders.get(name, False) for name in list_placeholders(path)}
    return Template(path + mark + fragment, used, static_names, [name for name in query_names if name])
