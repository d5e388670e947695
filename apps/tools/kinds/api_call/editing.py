"""An API function is a tool of the kind api_call with one command."""

from msgspec.structs import replace

from apps.tools.kinds.api_call import ApiCallBlock, ApiCallKind, compile_api_call
from apps.tools.specs import Command, Compiled, ToolSpec

NEW_FUNCTION = ToolSpec("", ApiCallKind.name, commands=(Command("", method="GET"),))


def read_url(function: ToolSpec) -> str:
    [command] = function.commands
    base_url = command.base_url or function.base_url
    is_joined_by_slash = command.path and not command.path.startswith("?")
    return f"{base_url.rstrip('/')}/{command.path.removeprefix('/')}" if is_joined_by_slash else base_url + command.path


def point_function(function: ToolSpec, url: str) -> Compiled:
    """The function at `url`. A key that is written into the URL becomes a secret."""
    if url == read_url(function):
        return Compiled(function)
    found = compile_api_call(function.name, "", ApiCallBlock(url=url), {"type": "object", "properties": {}})
    places = {(credential.kind, credential.name) for credential in found.tool.credentials}
    kept = [credential for credential in function.credentials if (credential.kind, credential.name) not in places]
    command = replace(function.commands[0], base_url="", path=found.tool.commands[0].path)
    credentials = (*kept, *found.tool.credentials)
    tool = replace(function, base_url=found.tool.base_url, credentials=credentials, commands=(command,))
    return Compiled(tool, secret_values=found.secret_values)


def place_arguments(command: Command, method: str) -> Command:
    """An argument goes to the placeholder of its name, else to the query for GET and the JSON body for POST."""
    block = ApiCallBlock(url=f"https://any.invalid{command.path}", method=method)
    [placed] = compile_api_call(command.name, "", block, command.parameters).tool.commands
    request = ("method", "parameters", "placements", "body_media_type", "is_body_required")
    return replace(command, **{name: getattr(placed, name) for name in request})
