from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from apps.tools.calling.context import CallContext
from apps.tools.calling.results import Result
from apps.tools.specs import Command, Compiled, ToolSpec

__all__ = ["CallContext", "ReadFile", "ToolKind"]

# Gives the bytes of a file that a definition names, or raises Refused. The server's reader never opens a path.
ReadFile = Callable[[str], bytes]


class ToolKind(ABC):
    """One `type` of tool."""

    name: ClassVar[str]
    label: ClassVar[str]
    # The keys that an entry may have besides the common ones and the block named after the type.
    entry_keys: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def compile(self, entry: dict[str, Any], read_file: ReadFile) -> Compiled:
        """Turns one entry of a workspace file's `tools` into commands. Raises Refused, naming the place."""

    def check(self, tool: ToolSpec) -> None:  # noqa: B027
        """Raises Refused for what this kind cannot run. A tool need not have come from `compile`."""

    @abstractmethod
    def call(self, tool: ToolSpec, command: Command, arguments: dict[str, Any], context: CallContext) -> Result:
        """Runs a command on arguments that have been checked."""
