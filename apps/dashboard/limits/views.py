from copy import copy

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.core.formats.json_pieces import reply_with_json
from apps.core.forms import Merging
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.refusals import refusals_on
from apps.sessions.visitors.erasure import erase_visitor
from apps.sessions.visitors.exporting import export_visitor
from apps.sessions.visitors.metadata import find_visitor
from apps.tenants.models import Role, Workspace
from apps.tenants.workspaces import set_limits


class LimitsForm(Merging, forms.ModelForm):
    class Meta:
        model = Workspace
        fields = [
            *("visitor_turns_per_minute", "visitor_daily_tokens", "key_turns_per_minute", "key_daily_tokens"),
            *("daily_tokens", "retention_days"),
        ]


class VisitorForm(forms.Form):
    id = forms.CharField(label="Visitor id", max_length=200, help_text="The id that your own site gave for them.")


@workspace_view(Role.OWNER)
def edit(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    form = LimitsForm(request.POST or None, instance=copy(workspace))
    if form.is_valid():
        set_limits(workspace=workspace, actor=request.user, **form.cleaned_data)
        messages.success(request, "Saved.")
        return redirect("dashboard:limits", workspace.name)
    return render(request, "limits/edit.html", {"form": form, "visitor_form": VisitorForm()})


@workspace_view(Role.OWNER)
@require_POST
def visitor_data(request: MemberRequest, workspace: Workspace) -> HttpResponseBase:
    form = VisitorForm(request.POST)
    if form.is_valid():
        with refusals_on(form):
            visitor = find_visitor(form.cleaned_data["id"])
            if "erase" not in request.POST:
                headers = {"Content-Disposition": 'attachment; filename="visitor.json"'}
                return reply_with_json(export_visitor(visitor=visitor, actor=request.user), headers=headers)
            erase_visitor(visitor=visitor, actor=request.user)
            messages.success(request, "Erased everything about that visitor.")
            return redirect("dashboard:limits", workspace.name)
    return render(request, "limits/edit.html", {"form": LimitsForm(instance=workspace), "visitor_form": form})
