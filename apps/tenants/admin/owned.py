"""Admin's lists span all workspaces. The pages of one row run inside that row's workspace."""

from functools import wraps
from typing import Any

from django.contrib.admin.utils import unquote
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern
from unfold.contrib.filters.admin import AutocompleteSelectFilter

from apps.core.admin.base import Admin
from apps.core.admin.display import find_page
from apps.tenants.models import AuditEvent, Workspace
from apps.tenants.scoping import NO_WORKSPACE, in_workspace


class ScopedAdmin(Admin):
    """Enters the workspace for the pages that add, change or delete a row, and for the row's actions."""

    def get_urls(self) -> list[URLPattern]:
        add = f"{self.opts.app_label}_{self.opts.model_name}_add"
        return [
            self._scope(url) if url.name == add or "object_id" in url.pattern.converters else url
            for url in super().get_urls()
        ]

    def find_owner(self, request: HttpRequest) -> Any:
        """The workspace, or the parent row, that has been chosen for a new row."""
        return None

    def _scope(self, url: URLPattern) -> URLPattern:
        @wraps(url.callback)
        def view(request: HttpRequest, **path: str) -> HttpResponse:
            # With "_saveasnew", Django takes a row's own page for the one that adds.
            is_new = "object_id" not in path or "_saveasnew" in request.POST
            row = self.find_owner(request) if is_new else self.get_object(request, unquote(path["object_id"]))
            workspace = row if isinstance(row, Workspace) else getattr(row, "workspace_id", None)
            with in_workspace(workspace or NO_WORKSPACE):
                response = url.callback(request, **path)
                # Django would render it later, outside the workspace.
                return response.render() if isinstance(response, TemplateResponse) else response

        # So that the operator is signed in before any row is looked for.
        return URLPattern(url.pattern, self.admin_site.admin_view(view), url.default_args, url.name)


class OwnedAdmin(ScopedAdmin):
    """For a workspace's rows. Use cases record changes in its audit log, which unlike Django's goes when it does."""

    related: tuple[str, ...] = ("workspace",)
    # These are chosen when a row is added, and stay.
    fixed_fields: tuple[str, ...] = ()

    def find_owner(self, request: HttpRequest) -> Any:
        key: Any = self.opts.get_field(getattr(self.model, "parent", "") or "workspace")
        try:
            return key.formfield().clean((request.POST or request.GET).get(key.name))
        except ValidationError:
            # The page's own form says what is wrong with it.
            return None

    def get_list_filter(self, request: HttpRequest) -> Any:
        return [("workspace", AutocompleteSelectFilter), *self.list_filter]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.fixed_fields, *self.readonly_fields) if obj else self.readonly_fields

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        workspace_id = self.find_row(request, object_id).workspace_id
        return redirect(find_page(AuditEvent, "changelist", workspace__id__exact=workspace_id or NO_WORKSPACE))

    def log_nothing(self, *args: Any, **kwargs: Any) -> None:
        pass

    log_addition = log_change = log_deletions = log_nothing
