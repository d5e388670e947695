"""Chooses the media types that an operation sends and asks for."""

import re
from typing import Any, NamedTuple

from apps.tools.calling.building.body import FORM, JSON, MULTIPART
from apps.tools.calling.building.styles import is_json, strip_media_type
from apps.tools.kinds.openapi.document import Document, Node, as_mapping, as_text, as_texts, is_true
from apps.tools.kinds.openapi.parameters import Declared

MEDIA_TYPE = re.compile(r"[\w*.+-]+/[\w*.+-]+( *;[ -~]*)?", re.ASCII)
TEXT = re.compile(r"^text/|json|yaml|graphql|sql|sparql|javascript|jwt|xml$|turtle|n-triples|csv")


class BodyVariant(NamedTuple):
    """One way in which an operation takes its body."""

    media_type: str
    schema: Any
    encoding: Node
    is_required: bool
    description: str = ""


def is_form(media_type: str) -> bool:
    return strip_media_type(media_type) == FORM or is_multipart(media_type)


def is_multipart(media_type: str) -> bool:
    return strip_media_type(media_type).startswith("multipart/")


def is_xml(media_type: str) -> bool:
    return strip_media_type(media_type).endswith(("/xml", "+xml"))


def is_text(media_type: str) -> bool:
    return bool(TEXT.search(strip_media_type(media_type)))


def list_variants(document: Document, operation: Node, declared: Declared) -> list[BodyVariant]:
    """Best first."""
    if "requestBody" in operation and (body := document.follow(operation["requestBody"])):
        variants = _read_request_body(document, body)
    elif declared["body"] or declared["formdata"]:
        variants = _read_swagger_body(document, operation, declared)
    else:
        variants = [BodyVariant(JSON, {}, {}, False)] if as_mapping(operation.get("requestBody")) else []
    return sorted(variants, key=lambda variant: _rank(variant.media_type))


def choose_accept(document: Document, operation: Node, declared: Declared) -> str:
    """JSON if the operation offers it, else whatever it does. Empty if it does not say."""
    offered = _list_pinned(declared, "accept") or _list_inherited(document, operation, "produces")
    if not offered:
        responses = as_mapping(operation.get("responses"))
        for status in [status for status in responses if status.startswith("2")] or responses.keys() & {"default"}:
            offered += _keep_valid(list(as_mapping(document.follow(responses[status]).get("content"))))
    best = min((media_type for media_type in offered if is_json(media_type)), key=_rank, default="")
    return best or ", ".join(dict.fromkeys(offered))


def _read_request_body(document: Document, body: Node) -> list[BodyVariant]:
    variants = []
    content = as_mapping(body.get("content")) or ({JSON: body} if "schema" in body else {})
    for media_type, listed in content.items():
        media = document.follow(listed)
        schema = {"type": "array", "items": media["itemSchema"]} if "itemSchema" in media else media.get("schema")
        variants.append(
            BodyVariant(
                next(iter(_keep_valid(media_type.split(","))), JSON),
                schema,
                as_mapping(media.get("encoding")),
                is_true(body.get("required")),
                as_text(body.get("description")),
            )
        )
    return variants


def _read_swagger_body(document: Document, operation: Node, declared: Declared) -> list[BodyVariant]:
    consumed = _list_pinned(declared, "content-type") or _list_inherited(document, operation, "consumes")
    if body := declared["body"].get(""):
        schema, description = body.get("schema", body), as_text(body.get("description"))
        return [
            BodyVariant(name, schema, {}, is_true(body.get("required")), description) for name in consumed or [JSON]
        ]
    fields = declared["formdata"]
    encoding = {
        name: {"collectionFormat": field.get("collectionFormat")}
        for name, field in fields.items()
        if field.get("type") == "array"
    }
    has_file = any(field.get("type") == "file" for field in fields.values())
    forms = [name for name in consumed if is_form(name)] or [MULTIPART if has_file else FORM]
    is_required = any(is_true(field.get("required")) for field in fields.values())
    return [BodyVariant(name, {"type": "object", "properties": fields}, encoding, is_required) for name in forms]


def _list_inherited(document: Document, operation: Node, key: str) -> list[str]:
    return _keep_valid(as_texts(operation.get(key, document.root.get(key))))


def _list_pinned(declared: Declared, header: str) -> list[str]:
    """The value of a header that Swagger documents often declare as a parameter."""
    parameter = declared["header"].get(header, {})
    return _keep_valid(as_texts(parameter.get("default") or parameter.get("enum")))


def _keep_valid(media_types: list[str]) -> list[str]:
    return [name.strip() for name in media_types if MEDIA_TYPE.fullmatch(name.strip())]


def _rank(media_type: str) -> int:
    essence = strip_media_type(media_type)
    preferences = (
        essence == JSON,
        is_json(essence) and "*" not in essence,
        is_json(essence),
        essence == FORM,
        is_multipart(essence),
        essence in ("*/*", "application/*"),
        is_text(essence),
        True,
    )
    return preferences.index(True)
