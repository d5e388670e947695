"""OpenAI's chat protocol over deployed agents. Each request is a conversation of its own."""

from django.core.exceptions import ValidationError
from django.http.response import HttpResponseBase
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.drafts.editing import find_agent
from apps.agents.models import Agent, Environment
from apps.api.base.views import ApiViewSet, read_body
from apps.api.openai.replies import write_chunks, write_completion
from apps.api.openai.requests import CompletionRequest, Message
from apps.core.errors import Refused
from apps.core.fields import storable
from apps.sessions.calls.waits import give_client_results
from apps.sessions.models import Call, Channel, Turn
from apps.sessions.starting import find_session, start_session
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.events import wait_for_turn
from apps.sessions.turns.expiry import find_turn
from apps.sessions.turns.history import add_history
from apps.sessions.turns.loop import run_turn
from apps.sessions.turns.presenting import stream_text
from apps.tools.calling.results import Result

MAX_BODY_BYTES = 4 * 2**20


class OpenAi(ApiViewSet):
    # OpenAI documents this protocol.
    schema = None

    def list_models(self, request: Request) -> Response:
        agents = Agent.objects.filter(
            deployments__environment=Environment.PRODUCTION, deployments__release__isnull=False
        )
        models = [
            {"id": name, "object": "model", "created": int(created_at.timestamp()), "owned_by": self.workspace.name}
            for name, created_at in agents.values_list("name", "created_at")
        ]
        return Response({"object": "list", "data": models})

    def complete(self, request: Request) -> HttpResponseBase:
        body = read_body(request, CompletionRequest, MAX_BODY_BYTES)
        turn = self._resume(results) if (results := body.list_results()) else self._start(body)
        said_before, events = len(turn.answer), run_turn(turn)
        if body.stream:
            with_usage = bool(body.stream_options and body.stream_options.include_usage)
            return stream_text(write_chunks(turn, events, body.model, with_usage))
        turn = wait_for_turn(events)
        if turn.error_code:
            error = {"error": {"code": turn.error_code, "message": turn.error}}
            # OpenAI's clients retry a 502, which would be a new turn and could repeat a pre-approved write.
            return Response(error, status=502, headers={"x-should-retry": "false"})
        return Response(write_completion(turn, body.model, said_before))

    def _start(self, body: CompletionRequest) -> Turn:
        session = start_session(
            agent=find_agent(storable(body.model)),
            channel=Channel.API,
            audience="server",
            visitor_id=body.user or "",
            metadata=body.metadata,
            key_name=self.key.prefix,
        )
        add_history(session, body.read_history())
        turn, _ = accept_message(session=session, message=body.messages[-1].text)
        return turn

    def _resume(self, results: list[Message]) -> Turn:
        try:
            call = Call.objects.select_related("turn").get(pk=results[0].tool_call_id)
        except (Call.DoesNotExist, ValidationError):
            raise Refused("unknown_call", "No call has that `tool_call_id`.", field="messages", status=404) from None
        turn = find_turn(find_session(self.workspace.pk, call.turn.session_id), call.turn_id)
        given = {result.tool_call_id: Result(outcome="done", value=result.text) for result in results}
        return give_client_results(turn=turn, results=given, by=str(self.key))
