"""What the preview chat talks to. Another view starts the session."""

from uuid import UUID

from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from apps.dashboard.access import MemberRequest, workspace_view
from apps.sessions.calls.waits import confirm_calls, give_client_results
from apps.sessions.models import Channel, Session
from apps.sessions.reports.transcripts import read_turns
from apps.sessions.starting import find_session
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.expiry import expire, find_turn
from apps.sessions.turns.following import follow_turn
from apps.sessions.turns.heartbeat import request_stop
from apps.sessions.turns.loop import run_turn
from apps.sessions.turns.presenting import stream_events
from apps.tenants.models import Workspace
from apps.tools.calling.replies import read_json
from apps.tools.calling.results import Result


@workspace_view()
@require_POST
def send(request: MemberRequest, workspace: Workspace, session_id: UUID) -> StreamingHttpResponse:
    turn, _ = accept_message(session=_find_preview(workspace, session_id), message=request.POST.get("message", ""))
    return stream_events(run_turn(turn))


@workspace_view()
def show(request: MemberRequest, workspace: Workspace, session_id: UUID, turn_id: UUID) -> HttpResponse:
    turn = get_object_or_404(read_turns(_find_preview(workspace, session_id)), pk=turn_id)
    return render(request, "chat/turn.html", {"turn": expire(turn)})


@workspace_view()
def follow(request: MemberRequest, workspace: Workspace, session_id: UUID, turn_id: UUID) -> StreamingHttpResponse:
    return stream_events(follow_turn(find_turn(_find_preview(workspace, session_id), turn_id)))


@workspace_view()
@require_POST
def confirm(request: MemberRequest, workspace: Workspace, session_id: UUID, turn_id: UUID) -> StreamingHttpResponse:
    turn = find_turn(_find_preview(workspace, session_id), turn_id)
    confirm_calls(
        turn=turn, approve="approve" in request.POST, call_ids=request.POST.getlist("call"), by=str(request.user)
    )
    return stream_events(run_turn(turn))


@workspace_view()
@require_POST
def give_result(request: MemberRequest, workspace: Workspace, session_id: UUID, turn_id: UUID) -> StreamingHttpResponse:
    turn = find_turn(_find_preview(workspace, session_id), turn_id)
    call_id, text = request.POST.get("call"), request.POST.get("result", "").strip()
    if "is_error" in request.POST:
        result = Result(outcome="failed", error=text or "The function failed.")
    else:
        result = Result(outcome="done", value=read_json(text) if text else None)
    give_client_results(turn=turn, results={call_id: result}, by=str(request.user))
    return stream_events(run_turn(turn))


@workspace_view()
@require_POST
def stop(request: MemberRequest, workspace: Workspace, session_id: UUID, turn_id: UUID) -> HttpResponse:
    request_stop(find_turn(_find_preview(workspace, session_id), turn_id))
    return HttpResponse(status=204)


def _find_preview(workspace: Workspace, session_id: UUID) -> Session:
    """Only previews: the team may read a visitor's conversation, but not speak or approve in it."""
    session = find_session(workspace.pk, session_id)
    if session.channel != Channel.PREVIEW:
        raise Http404
    return session
