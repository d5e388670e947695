from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.dashboard.access import MemberRequest, SignedInRequest, workspace_view
from apps.tenants.models import Workspace


@login_required
def start(request: SignedInRequest) -> HttpResponse:
    member = request.user.memberships.select_related("workspace").order_by("workspace__is_suspended", "-pk").first()
    if member is None:
        return redirect("dashboard:new_workspace")
    return redirect("dashboard:home", member.workspace.name)


@workspace_view()
def home(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    return render(request, "home.html")
