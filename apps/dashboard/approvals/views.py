from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.dashboard.access import MemberRequest, workspace_view
from apps.sessions.calls.team_approvals import decide_call, list_waiting
from apps.sessions.models import Call
from apps.tenants.models import Workspace

SHOWN = 50


@workspace_view()
def index(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    waiting = list_waiting(workspace.pk).select_related("turn__session__agent", "turn__session__visitor")
    calls = waiting.defer("turn__stages", "turn__recap").order_by("expires_at")[:SHOWN]
    return render(request, "approvals/list.html", {"calls": calls, "shown": SHOWN})


@workspace_view()
@require_POST
def decide(request: MemberRequest, workspace: Workspace, call_id: UUID) -> HttpResponse:
    approve = "approve" in request.POST
    call = decide_call(call=get_object_or_404(Call.objects, pk=call_id), approve=approve, actor=request.user)
    if call.ok or not approve:
        messages.success(request, f"{call.command} was {'sent, and succeeded' if approve else 'declined'}.")
    else:
        messages.error(request, f"{call.command}: {call.error}")
    return redirect("dashboard:approvals", workspace.name)
