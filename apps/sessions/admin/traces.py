from typing import Any
from uuid import UUID

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest
from unfold.decorators import display

from apps.core.admin.base import Listed, ReadOnly
from apps.core.admin.display import show_status
from apps.sessions.models import Call, Session, Turn
from apps.sessions.starting import delete_session
from apps.tenants.admin.owned import OwnedAdmin


class TraceAdmin(OwnedAdmin, ReadOnly):
    """These tables run to millions of rows, so they are sorted, filtered and searched only by what has an index."""

    section = "Observe"
    ordering = ("-created_at",)
    sortable_by = ()
    search_fields = ("id",)
    search_help_text = "Paste an id"

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        try:
            return (queryset.filter(pk=UUID(search_term.strip())) if search_term else queryset), False
        except ValueError:
            return queryset.none(), False


class WithMessage:
    def get_queryset(self, request: HttpRequest) -> QuerySet[Turn]:
        return super().get_queryset(request).annotate(opening=Left("message", 80))  # type: ignore[misc]

    @display(description="message")
    def message_start(self, turn: Any) -> str:
        return turn.opening


class Turns(WithMessage, Listed):
    model = Turn
    fields = ("message_start", "status", "error_code", "ms")


class Calls(Listed):
    model = Call
    fields = ("method", "url", "status", "status_code", "ms")


@admin.register(Session)
class SessionAdmin(TraceAdmin):
    icon = "forum"
    is_deletable = True
    list_display = ("created_at", "workspace", "agent", "release", "environment", "channel", "visitor")
    related = ("workspace", "agent", "release", "visitor")
    inlines = [Turns]

    def delete_model(self, request: Any, obj: Session) -> None:
        delete_session(session=obj, actor=request.user)


@admin.register(Turn)
class TurnAdmin(WithMessage, TraceAdmin):
    icon = "chat"
    list_display = ("created_at", "workspace", "message_start", show_status, "error_code", "ms")
    list_filter = ("status",)
    inlines = [Calls]


@admin.register(Call)
class CallAdmin(TraceAdmin):
    icon = "swap_horiz"
    list_display = ("created_at", "workspace", "command", "method", show_status, "status_code", "ms")
    list_filter = ("status",)
