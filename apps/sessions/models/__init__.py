from apps.sessions.models.conversations import Channel, Session, Visitor
from apps.sessions.models.turns import Call, CallStatus, Turn, TurnStatus
from apps.sessions.models.work import Document, Execution

__all__ = ["Call", "CallStatus", "Channel", "Document", "Execution", "Session", "Turn", "TurnStatus", "Visitor"]
