"""Whether a tool calls into a private network, where an API often trusts whoever can reach it."""

from apps.core.outbound.private import is_private_url
from apps.tools.specs import ToolSpec


def calls_private_network(tool: ToolSpec) -> bool:
    urls = {tool.base_url, *(command.base_url for command in tool.commands)}
    urls.update(f"//{host}" for host in tool.options.get("allowed_hosts", ()))
    return any(map(is_private_url, urls))
