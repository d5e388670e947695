from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from apps.core.secrets import Secrets
from apps.tools.results import Result
from apps.tools.specs import Command, Compiled, ToolSpec

# Gives the bytes of a file that a definition names, or raises Refused. The server's reader never opens a path.
ReadFile = Callable[[str], bytes]


@dataclass(frozen=True, slots=True, kw_only=True)
class CallContext:
    secrets: Secrets = field(default_factory=dict)
    # Part of every cache key, so that no token or connection state is shared between workspaces.
    workspace_id: int = 0
    # Sent with a write, so that the API can tell a repeat from a new request.
    idempotency_key: str = ""


class ToolKind(ABC):
    """One `type` of tool."""

    name: ClassVar[str]
    label: ClassVar[str]

    @abstractmethod
    def compile(self, entry: dict[str, Any], read_file: ReadFile) -> Compiled:
        """Turns one entry of a workspace file's `tools` into commands. Raises Refused, naming the place."""

    @abstractmethod
    def call(self, tool: ToolSpec, command: Command, arguments: dict[str, Any], context: CallContext) -> Result:
        """Runs a command on arguments that have been checked."""
