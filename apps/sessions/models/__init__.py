from apps.sessions.models.conversations import Channel, Session, Visitor
from apps.sessions.models.turns import Call, CallStatus, Turn, TurnStatus

__all__ = ["Call", "CallStatus", "Channel", "Session", "Turn", "TurnStatus", "Visitor"]
