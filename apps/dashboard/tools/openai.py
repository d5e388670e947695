from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.checks.live.secrets import delete_unused_secret
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.paging import paginate
from apps.dashboard.refusals import refusals_on
from apps.dashboard.tools.editing import BULKY_COLUMNS, leave_saved, refusals_shown, save_built
from apps.dashboard.tools.lists import with_request
from apps.tenants.models import Role, Workspace
from apps.tools.editing.forms.bindings import BindingForm
from apps.tools.editing.forms.fields import SecretField, TextField
from apps.tools.importing.function_json import read_functions
from apps.tools.importing.openai_account import (
    Taken,
    connect_account,
    find_account_key,
    list_taken_functions,
    pull_account,
    take_functions,
)


class KeyForm(forms.Form):
    value = SecretField(label="API key", required=True, help_text="Stored encrypted, and sent only to OpenAI.")


class PasteForm(forms.Form):
    functions = TextField(
        rows=12, label="Function JSON", help_text="One function, a list, or a whole request, assistant or agent."
    )


@workspace_view(imports=True)
def show_account(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    key_form = KeyForm(request.POST if "value" in request.POST else None)
    paste_form = PasteForm(request.POST if "functions" in request.POST else None)
    if key_form.is_valid():
        with refusals_on(key_form):
            connect_account(workspace=workspace, key=key_form.cleaned_data["value"], actor=request.user)
            messages.success(request, "Saved the key. Press Functions to pull them.")
            return redirect("dashboard:openai", workspace.name)
    if paste_form.is_valid():
        with refusals_on(paste_form):
            functions = read_functions(paste_form.cleaned_data["functions"])
            return _report(
                request, workspace, take_functions(workspace=workspace, functions=functions, actor=request.user)
            )
    context = {
        "key_form": key_form,
        "paste_form": paste_form,
        "key": find_account_key(),
        "page": paginate(request, with_request(list_taken_functions().defer(*BULKY_COLUMNS)), order_by="name"),
    }
    return render(request, "tools/openai.html", context)


@workspace_view(imports=True)
@require_POST
def pull(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    return _report(request, workspace, pull_account(workspace=workspace, actor=request.user))


@workspace_view()
@require_POST
def disconnect(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    if key := find_account_key():
        delete_unused_secret(secret=key, actor=request.user)
    messages.success(request, "Deleted the key. The functions stay.")
    return redirect("dashboard:openai", workspace.name)


@workspace_view(Role.EDITOR)
def bind(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    tool = get_object_or_404(list_taken_functions(), name=name)
    form = BindingForm(request.POST or None, tool=tool)
    if form.is_valid():
        with refusals_shown(form):
            save_built(request, form, form.build())
            return leave_saved(request, name, "dashboard:openai")
    return render(request, "tools/binding.html", {"form": form, "tool": tool})


def _report(request: MemberRequest, workspace: Workspace, taken: Taken) -> HttpResponse:
    counts = f"{len(taken.added)} new, {len(taken.updated)} updated, {len(taken.unchanged)} unchanged"
    messages.success(request, f"Functions: {counts}.")
    for name, reason in taken.skipped.items():
        messages.warning(request, f"{name} was skipped. {reason}")
    return redirect("dashboard:openai", workspace.name)
