"""Every `type` of tool. A new one is a module or a folder here and a line below."""

from apps.tools.kinds.api_call import ApiCallKind
from apps.tools.kinds.base import ToolKind
from apps.tools.kinds.function import FunctionKind
from apps.tools.kinds.gptscript import GptScriptKind
from apps.tools.kinds.integration import IntegrationKind
from apps.tools.kinds.mcp import McpKind
from apps.tools.kinds.openapi import OpenApiKind
from apps.tools.kinds.system import SystemKind

# In the order that "New tool" shows them.
KINDS: dict[str, ToolKind] = {
    "api_call": ApiCallKind(),
    "openapi": OpenApiKind(),
    "integration": IntegrationKind(),
    "mcp": McpKind(),
    "system": SystemKind(),
    "gptscript": GptScriptKind(),
    "function": FunctionKind(),
}
