"""Checks arguments against a JSON Schema, for the router and the caller alike."""

from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from apps.core.errors import Refused


def check_arguments(schema: dict[str, Any], arguments: Any) -> dict[str, Any]:
    """Returns the arguments as they are to be sent.

    Raises `Refused("bad_arguments")`, whose `missing` detail lists the required arguments that were left out.
    """
    errors = list(Draft202012Validator(schema, registry=Registry()).iter_errors(arguments))
    if errors:
        missing = [name for name in schema.get("required", []) if name not in arguments]
        raise Refused("bad_arguments", "; ".join(error.message for error in errors), missing=missing)
    return arguments
