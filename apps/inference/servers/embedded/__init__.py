"""The model that runs on this computer when no server is set. Only its own process loads llama.cpp."""

from apps.inference.servers.embedded.child import running_model

__all__ = ["running_model"]
