"""The tools of a remote MCP server, over Streamable HTTP."""

from apps.tools.kinds.mcp.kind import McpKind

__all__ = ["McpKind"]
