"""Defines a tool as a file would, and calls it, with no database."""

from apps.core.errors import Refused
from apps.core.secrets.values import OpenSecret
from apps.tools.calling.commands import call_command, secret_origins
from apps.tools.calling.context import CallContext
from apps.tools.definitions.compiling import compile_entry


def no_files(name):
    raise Refused("bad_file", f"There is no file {name}.")


def define(url, method="GET", properties=None, *, block=None, **entry):
    api_call = {"method": method, "url": url, **(block or {})}
    parameters = {"type": "object", "properties": properties or {}}
    return compile_entry({"name": "fn", "api_call": api_call, "parameters": parameters, **entry}, no_files)


def call(compiled, arguments=None, *, secrets=None, is_whole=False, **context):
    tool = compiled.tool
    origins = secret_origins(tool)
    values = {**compiled.secret_values, **(secrets or {})}
    opened = {name: OpenSecret(value, tuple(origins[name])) for name, value in values.items()}
    return call_command(
        tool, tool.commands[0], arguments or {}, CallContext(secrets=opened, **context), is_whole=is_whole
    )
