from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from apps.checks.live.secrets import delete_unused_secret, list_secret_uses
from apps.checks.live.uses import name_uses
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.paging import paginate
from apps.dashboard.refusals import refusals_on
from apps.dashboard.team.forms import NewSecretForm
from apps.tenants.credentials.forms import SecretForm
from apps.tenants.credentials.secrets import save_secret, seal_secret
from apps.tenants.models import Role, Secret, Workspace


@sensitive_post_parameters("value")
@workspace_view()
def secrets(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    form = NewSecretForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            secret = save_secret(workspace=workspace, actor=request.user, **form.cleaned_data)
            messages.success(request, f"Saved {secret}.")
            return redirect("dashboard:secrets", workspace.name)
    page = paginate(request, Secret.objects.defer("ciphertext"), order_by="name")
    return render(request, "team/secrets.html", {"form": form, "page": page})


@sensitive_post_parameters("value")
@workspace_view(Role.EDITOR)
def replace(request: MemberRequest, workspace: Workspace, pk: int) -> HttpResponse:
    secret = get_object_or_404(Secret.objects, pk=pk)
    form = SecretForm(request.POST or None, initial={"origins": "\n".join(secret.origins)})
    if form.is_valid():
        with refusals_on(form):
            seal_secret(secret=secret, actor=request.user, **form.cleaned_data)
            messages.success(request, f"Saved {secret}.")
            return redirect("dashboard:secrets", workspace.name)
    return render(
        request,
        "team/replace_secret.html",
        {"form": form, "name": secret.name, "uses": name_uses(list_secret_uses(secret))},
    )


@workspace_view(Role.EDITOR)
@require_POST
def delete(request: MemberRequest, workspace: Workspace, pk: int) -> HttpResponse:
    secret = get_object_or_404(Secret.objects, pk=pk)
    delete_unused_secret(secret=secret, actor=request.user)
    messages.success(request, f"Deleted {secret}.")
    return redirect("dashboard:secrets", workspace.name)
