from typing import Any

from django.db.models.functions import Length

from apps.api.base.views import ApiViewSet, listing
from apps.sessions.models import Message
from apps.sessions.starting import find_session
from apps.sessions.turns.presenting import MessageView, present_message


class Messages(ApiViewSet):
    queryset = Message.objects.none()
    filterset_fields = ["author"]
    ordering = "id"

    @listing(MessageView)
    def list(self, session_id: str) -> dict[str, Any]:
        """Lists all that was said in a conversation, oldest first, with the outcomes that came after their turns."""
        return self.page(find_session(self.workspace.pk, session_id).messages.all(), present_message, Length("text"))
