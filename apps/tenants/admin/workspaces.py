from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.core.admin.base import Admin, Listed, ReadOnly
from apps.core.admin.display import find_page
from apps.tenants.admin.owned import OwnedAdmin, ScopedAdmin
from apps.tenants.audit import record_event
from apps.tenants.models import Installation, Invitation, Membership, User, Workspace
from apps.tenants.people.invitations import withdraw_invitation
from apps.tenants.people.members import add_member, change_role, remove_member
from apps.tenants.workspaces import create_workspace, delete_workspace


@admin.register(Installation)
class InstallationAdmin(Admin):
    icon = "tune"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect(find_page(Installation, "change", Installation().pk))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Installation:
        return Installation.load()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save(self, request: Any, form: Any, formsets: list[Any]) -> Installation:
        return form.save()


class Members(Listed):
    model = Membership
    fields = ("role",)
    related = ("user", "workspace")
    ordering = ("id",)


class NewWorkspaceForm(forms.ModelForm):
    title = forms.CharField(max_length=100)
    owner = forms.ModelChoiceField(
        User.objects.all(), widget=AutocompleteSelect(Membership._meta.get_field("user"), admin.site)
    )


@admin.register(Workspace)
class WorkspaceAdmin(ScopedAdmin):
    section = ""
    icon = "workspaces"
    list_display: tuple[Any, ...] = ("name", "title", "is_suspended", "created_at")
    list_filter = ("is_suspended",)
    search_fields = ("name", "title")
    add_fieldsets = [(None, {"fields": ("title", "owner")})]
    readonly_fields: tuple[Any, ...] = ("name", "created_at")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj is None:
            return self.add_fieldsets
        about = (*self.readonly_fields, "title", "is_suspended")
        limits = [f.name for f in self.opts.fields if f.editable and not f.primary_key and f.name not in about]
        return [(None, {"fields": about}), ("Quotas and limits", {"fields": limits})]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, **kwargs if obj else kwargs | {"form": NewWorkspaceForm})

    def get_inlines(self, request: HttpRequest, obj: Any) -> Any:
        return [Members, *self.inlines] if obj else []

    def save(self, request: Any, form: Any, formsets: list[Any]) -> Workspace:
        workspace = form.instance
        if workspace.pk is None:
            workspace = create_workspace(**form.cleaned_data)
        else:
            workspace.save(update_fields=form.changed_data)
        changes = {name: str(form.cleaned_data[name]) for name in form.changed_data}
        record_event("workspace.set_by_operator", actor=request.user, subject=workspace, **changes)
        return workspace

    def delete_model(self, request: Any, obj: Workspace) -> None:
        delete_workspace(workspace=obj, actor=request.user)


@admin.register(Membership)
class MembershipAdmin(OwnedAdmin):
    icon = "group"
    list_display = ("user", "workspace", "role")
    related = ("user", "workspace")
    list_filter = ("role",)
    search_fields = ("user__email",)
    fields = ("workspace", "user", "role")
    autocomplete_fields = fixed_fields = ("workspace", "user")

    def save(self, request: Any, form: Any, formsets: list[Any]) -> Membership:
        member = form.instance
        if member.pk:
            change_role(member=member, role=member.role, actor=request.user)
        else:
            add_member(member=member, actor=request.user)
        return member

    def delete_model(self, request: Any, obj: Membership) -> None:
        remove_member(member=obj, actor=request.user)


@admin.register(Invitation)
class InvitationAdmin(OwnedAdmin, ReadOnly):
    icon = "mail"
    is_deletable = True
    list_display = fields = ("email", "workspace", "role", "invited_by", "expires_at")
    related = ("workspace", "invited_by")
    search_fields = ("email",)

    def delete_model(self, request: Any, obj: Invitation) -> None:
        withdraw_invitation(invitation=obj, actor=request.user)
