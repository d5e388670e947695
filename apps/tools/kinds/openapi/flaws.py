"""What openapi-spec-validator finds in a document. It is slow, so it advises and no import waits for it.

As a program, this reads a document from standard input and prints its flaws as JSON.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

import msgspec
from jsonschema.exceptions import ValidationError
from jsonschema_path import SchemaPath
from jsonschema_path.accessors import SchemaAccessor
from openapi_spec_validator import validation
from openapi_spec_validator.schemas.backend.jsonschema import create_validator
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from apps.core.errors import Refused
from apps.core.formats.documents import decode_document
from apps.tools.kinds.openapi.compiler import read_document
from apps.tools.kinds.openapi.document import Node, as_mapping, as_text, walk
from apps.tools.specs import Problem

MAX_FLAWS = 100
VALIDATORS = {
    "2.0": validation.OpenAPIV2SpecValidator,
    "3.0": validation.OpenAPIV30SpecValidator,
    "3.1": validation.OpenAPIV31SpecValidator,
    "3.2": validation.OpenAPIV32SpecValidator,
}


def find_flaws(source: str | bytes) -> list[Problem]:
    try:
        root = read_document(decode_document(source)).root
    except Refused as refusal:
        return [Problem("document", refusal.message)]
    flaws = list(islice(_list_flaws(root), MAX_FLAWS + 1))
    if len(flaws) > MAX_FLAWS:
        flaws[-1] = Problem("document", f"Only the first {MAX_FLAWS} findings are listed.")
    return list(dict.fromkeys(flaws))


def _list_flaws(root: Node) -> Iterator[Problem]:
    _disarm_patterns(root)
    # Left to itself, the validator opens any file: or http: reference. This registry can retrieve nothing.
    resolver = Registry().with_resource("", DRAFT202012.create_resource(root)).resolver()
    top = SchemaPath(SchemaAccessor(root, resolver))
    version = as_text(root.get("openapi", root.get("swagger")))
    validator = VALIDATORS.get(version[:3], VALIDATORS["2.0" if version.startswith("2") else "3.2"])(top)
    # Its Rust backend, which it picks when it can, does not say which member of an object is at fault.
    structure = create_validator(dict(validator.schema_validator.schema))  # type: ignore[arg-type]
    yield from _run([], partial(structure.iter_errors, root))
    # Its other checks name no place and stop at the first broken reference, so each part is checked by itself.
    checks: Any = validator.keyword_validators_registry
    for path in as_mapping(root.get("paths")):
        if not path.startswith("x-"):
            yield from _run(["paths", path], partial(checks["path"], path, _descend(top, "paths", path)))
    for name in as_mapping(as_mapping(root.get("components")).get("schemas")):
        place = ["components", "schemas", name]
        yield from _run(place, partial(checks["schema"], _descend(top, *place)))


def _descend(top: SchemaPath, *steps: str) -> SchemaPath:
    # SchemaPath would split a step at its own separator, "#", which some paths hold.
    return SchemaPath(top.accessor, *steps, separator="\0")


def _run(place: list[str], check: Callable[[], Iterable[ValidationError]]) -> Iterator[Problem]:
    try:
        for error in check():
            cause = _find_cause(error)
            yield Problem(_name_place(place or cause.absolute_path), _word(cause))
    except Unresolvable as error:
        yield Problem(_name_place(place), f"The reference {error.ref[:200]} leads to nothing in this document.")
    except Exception:
        # On a malformed part the validator fails with whichever error it meets first.
        yield Problem(_name_place(place), "The validator could not read this part to its end.")


def _find_cause(error: ValidationError) -> ValidationError:
    # Nearly everything may be a reference instead, and "$ref is required" is never the fault.
    while causes := [cause for cause in error.context or () if not cause.message.startswith("'$ref' is a required")]:
        error = max(causes, key=lambda cause: len(cause.absolute_path))
    return error


def _word(error: ValidationError) -> str:
    message = error.message
    if isinstance(error.instance, dict | list):
        message = message.replace(repr(error.instance), "This")
    return f"{message[:300]}."


def _name_place(steps: Iterable[Any]) -> str:
    return " > ".join(map(str, steps)) or "document"


def _disarm_patterns(root: Node) -> None:
    """The validator tries defaults against patterns with an engine that can backtrack for hours."""
    for node in walk(root):
        node.pop("patternProperties", None)
        with suppress(re.error, RecursionError, OverflowError):
            if isinstance(node.get("pattern"), str) and re.compile(node["pattern"]):
                node["pattern"] = ""


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(find_flaws(sys.stdin.buffer.read())))
