from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.sessions.calls.waits import MAX_REASON_CHARACTERS, decide_call, list_waiting_for_team
from apps.sessions.models import Call, CallStatus, Party
from apps.tenants.models import Workspace

SHOWN = 50


@workspace_view()
def index(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    waiting = list_waiting_for_team().select_related("turn__session__agent", "turn__session__visitor")
    calls = waiting.defer("turn__stages").prefetch_related("turn__messages").order_by("expires_at")
    context = {"calls": calls[:SHOWN], "shown": SHOWN, "max_reason": MAX_REASON_CHARACTERS}
    return render(request, "approvals/list.html", context)


@workspace_view()
@require_POST
def decide(request: MemberRequest, workspace: Workspace, call_id: UUID) -> HttpResponse:
    approve = "approve" in request.POST
    call = get_object_or_404(Call.objects, pk=call_id)
    try:
        call = decide_call(call=call, approve=approve, actor=request.user, reason=request.POST.get("reason", ""))
    except Refused as refusal:
        call = get_object_or_404(Call.objects, pk=call_id)
        earlier = [each for each in call.decision_list if each.party == Party.TEAMMATE and each.by]
        if refusal.code != "not_waiting" or not earlier:
            raise
        messages.warning(
            request, f"{earlier[-1].by} has already {earlier[-1].verdict} {call.command}. {_say_outcome(call)}"
        )
        return redirect("dashboard:approvals", workspace.name)
    if call.ok or not approve:
        messages.success(request, f"{call.command} was {'sent, and succeeded' if approve else 'declined'}.")
    else:
        messages.error(request, f"{call.command}: {call.error}")
    return redirect("dashboard:approvals", workspace.name)


def _say_outcome(call: Call) -> str:
    if call.status == CallStatus.SENDING:
        return "It is being sent."
    return "It was sent, and succeeded." if call.ok else call.error
