"""The headers in which a request of the stateless revision repeats parts of its body."""

import re
from base64 import b64encode

VERSION_HEADER = "MCP-Protocol-Version"
SESSION_HEADER = "MCP-Session-Id"
PLAIN = re.compile(r"(?!=\?base64\?.*\?=$)(?:[!-~](?:[ -~]*[!-~])?)?")


def write_routing_headers(version: str, method: str, tool_name: str | None = None) -> dict[str, str]:
    name = {} if tool_name is None else {"Mcp-Name": encode_header(tool_name)}
    return {VERSION_HEADER: version, "Mcp-Method": method, **name}


def encode_header(text: str) -> str:
    return text if PLAIN.fullmatch(text) else f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="
