"""Ready-made tools for well-known services. Each provider is one data file in `providers/`."""

from apps.tools.kinds.integration.kind import IntegrationKind

__all__ = ["IntegrationKind"]
