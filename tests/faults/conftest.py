from tests.sessions.conftest import agent, chat

__all__ = ["agent", "chat"]
