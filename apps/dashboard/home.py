from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.dashboard.access import MemberRequest, SignedInRequest, workspace_view
from apps.dashboard.accounts.adapters import INVITATION_KEY, get_opened_invitation
from apps.inference.status import LOADING_STATES, model_status
from apps.tenants.models import Workspace


@login_required
def start(request: SignedInRequest) -> HttpResponse:
    # Single sign-on makes an account without accepting the invitation that led to it.
    if get_opened_invitation(request):
        return redirect("open_invitation", request.session.pop(INVITATION_KEY))
    member = request.user.memberships.select_related("workspace").order_by("workspace__is_suspended", "-pk").first()
    if member is None:
        return redirect("dashboard:new_workspace")
    return redirect("dashboard:home", member.workspace.name)


@workspace_view()
def home(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    return render(request, "home.html")


@login_required
def model_banner(request: SignedInRequest) -> HttpResponse:
    """Fetched after the page, so that a model server that hangs does not hold up the dashboard."""
    status = model_status()
    return render(request, "base_model_banner.html", {"status": status, "is_loading": status.state in LOADING_STATES})
