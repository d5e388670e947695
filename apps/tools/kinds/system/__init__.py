"""Operations that Callboard runs itself, on the current visitor, session and agent. `apps.sessions` runs them."""

from apps.tools.kinds.system.kind import OPERATIONS, SystemKind, complete_arguments

__all__ = ["OPERATIONS", "SystemKind", "complete_arguments"]
