from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.dashboard.access import MemberRequest, require_role, workspace_view
from apps.dashboard.paging import paginate
from apps.dashboard.team.forms import ApiKeyForm
from apps.tenants.credentials.keys import create_api_key, revoke_api_key
from apps.tenants.models import ApiKey, Role, Workspace


@never_cache
@workspace_view(Role.EDITOR)
def api_keys(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    own_role = Role(request.membership.role)
    form, token = ApiKeyForm(request.POST or None, own_role=own_role), None
    if form.is_valid():
        # Shown in this response, since a redirect would have to store the key somewhere on the way.
        token = create_api_key(workspace=workspace, actor=request.user, **form.cleaned_data)
        form = ApiKeyForm(own_role=own_role)
    context = {"form": form, "token": token, "page": paginate(request, ApiKey.objects.select_related("maker"))}
    return render(request, "team/keys.html", context)


@workspace_view(Role.EDITOR)
@require_POST
def revoke(request: MemberRequest, workspace: Workspace, pk: int) -> HttpResponse:
    key = get_object_or_404(ApiKey.objects, pk=pk)
    require_role(request.membership, Role(key.role))
    revoke_api_key(key=key, actor=request.user)
    messages.success(request, f"{key} no longer works.")
    return redirect("dashboard:api_keys", workspace.name)
