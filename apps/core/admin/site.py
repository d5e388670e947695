from collections import defaultdict
from typing import Any

from csp.constants import SELF, UNSAFE_EVAL, UNSAFE_INLINE
from csp.decorators import csp_update
from django.contrib.admin.views.autocomplete import AutocompleteJsonView
from django.db.models import Model
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.utils.text import capfirst
from unfold.sites import UnfoldAdminSite

from apps.core.admin.display import find_page

# Unfold's Alpine.js compiles its attributes, and its theme is a style element. Inline scripts stay forbidden.
relax_policy = csp_update({"script-src": [SELF, UNSAFE_EVAL], "style-src": [SELF, UNSAFE_INLINE]})


class Suggestions(AutocompleteJsonView):
    def serialize_result(self, obj: Model, to_field_name: str) -> dict[str, str]:
        """Many workspaces have a tool or an agent of the same name."""
        workspace = getattr(obj, "workspace", None)
        return {"id": str(obj.pk), "text": f"{obj} ({workspace.name})" if workspace else str(obj)}


class OperatorSite(UnfoldAdminSite):
    index_title = "Overview"
    index_template = "admin/overview.html"

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        return super().admin_view(relax_policy(view), cacheable)

    def autocomplete_view(self, request: HttpRequest) -> HttpResponseBase:
        return Suggestions.as_view(admin_site=self)(request)

    def get_sidebar_list(self, request: HttpRequest) -> list[dict[str, Any]]:
        """Made from what is registered, so that a new model needs no entry of its own."""
        sections = defaultdict(
            list, {"": [{"title": "Overview", "icon": "vital_signs", "link": reverse("admin:index")}]}
        )
        for model, page in self._registry.items():
            if page.has_view_permission(request):
                link = find_page(model, "changelist")
                entry = {"title": capfirst(model._meta.verbose_name_plural), "icon": page.icon, "link": link}
                sections[page.section].append(entry)
        return [
            {"title": name, "items": self._get_navigation_items(request, items)} for name, items in sections.items()
        ]
