from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.contrib.filters.admin import AutocompleteSelectFilter

from apps.core.admin.base import Admin
from apps.core.admin.display import find_page
from apps.tenants.models import AuditEvent


class OwnedAdmin(Admin):
    """For a workspace's rows. Use cases record changes in its audit log, which unlike Django's goes when it does."""

    related: tuple[str, ...] = ("workspace",)
    # These are chosen when a row is added, and stay.
    fixed_fields: tuple[str, ...] = ()

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [("workspace", AutocompleteSelectFilter), *self.list_filter]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.fixed_fields, *self.readonly_fields) if obj else self.readonly_fields

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        workspace_id = self.find_row(request, object_id).workspace_id
        return redirect(find_page(AuditEvent, "changelist", workspace__id__exact=workspace_id or 0))

    def log_nothing(self, *args: Any, **kwargs: Any) -> None:
        pass

    log_addition = log_change = log_deletions = log_nothing
