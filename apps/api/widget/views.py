"""What the widget asks of the server.

Each request is a POST with its tokens in the body. That needs no cookie and no preflight, and always has an Origin.
"""

import logging
from collections.abc import Generator
from contextlib import suppress
from ipaddress import ip_network
from typing import Any, Literal
from uuid import UUID

from allauth.account.adapter import get_adapter
from django.conf import settings
from django.http.response import HttpResponseBase
from django.utils.crypto import salted_hmac
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from apps.agents.embeds.editing import find_embed
from apps.api.base.views import Body, ScopedView, operation
from apps.api.widget.presenting import show_call, show_turn
from apps.core.errors import Refused
from apps.sessions.models import Session, Turn
from apps.sessions.turns.accepting import (
    accept_message,
    confirm_calls,
    find_turn,
    give_client_results,
    rate_turn,
    request_stop,
)
from apps.sessions.turns.events import Event
from apps.sessions.turns.following import follow_turn
from apps.sessions.turns.loop import run_turn
from apps.sessions.turns.presenting import stream_events
from apps.sessions.visitors.identities import read_identity
from apps.sessions.visitors.visits import close_visit, resume_visit, start_visit
from apps.tools.calling.results import Result

SHOWN_TURNS = 50
# Refusals whose own words are for the workspace or the operator.
FOR_THE_TEAM = ("workspace_suspended", "not_deployed", "embed_outdated", "unknown_encryption_key", "bad_encryption_key")

logger = logging.getLogger(__name__)


class Proofs(Body, kw_only=True):
    conversation: str = ""
    identity: str = ""


class Start(Proofs):
    time_zone: str = "UTC"


class Message(Proofs):
    message: str
    idempotency_key: str = ""


class AboutTurn(Proofs):
    turn: UUID


class Decision(AboutTurn):
    approve: bool
    calls: list[UUID]


class FunctionResult(AboutTurn):
    call: UUID
    outcome: Literal["done", "failed", "unknown"]
    result: Any = None
    error: str = ""


class Rating(AboutTurn):
    feedback: Literal["up", "down", ""]


@extend_schema(exclude=True)
class Widget(ScopedView, ViewSet):
    authentication_classes = permission_classes = ()
    is_origin_allowed = False

    def initial(self, request: Any, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.embed = find_embed(self.kwargs["key"])
        self.enter(self.embed.workspace)
        # Callboard's own pages are the shareable link and the preview.
        own = (settings.PUBLIC_URL, f"{request.scheme}://{request.get_host()}")
        if (origin := request.headers.get("Origin", "null")) not in (*self.embed.origins, *own) or not origin:
            raise Refused("origin_not_allowed", "This site is not listed on the agent's Embed tab.", status=403)
        self.is_origin_allowed = True

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Refused) and exc.code in FOR_THE_TEAM:
            logger.warning("The widget %s is not available: %s", self.kwargs["key"], exc.message)
            exc = Refused("unavailable", "This chat is not available just now.", status=exc.status)
        elif isinstance(exc, Refused) and exc.code == "limit_reached":
            when = "in a minute" if exc.details["retry_after_seconds"] <= 60 else "later"
            exc.message = f"This chat has reached its limit for now. Try again {when}."
        return super().handle_exception(exc)

    def finalize_response(self, request: Any, response: Any, *args: Any, **kwargs: Any) -> Response:
        response["Cache-Control"] = "no-store"
        if self.is_origin_allowed:
            response["Access-Control-Allow-Origin"] = request.headers["Origin"]
        return super().finalize_response(request, response, *args, **kwargs)

    @operation()
    def open(self, key: str) -> dict:
        return {"appearance": self.embed.appearance, "max_characters": settings.MAX_MESSAGE_CHARACTERS}

    @operation()
    def history(self, key: str, body: Proofs) -> dict:
        """A conversation that is over is no error here, since returning visitors bring one as a matter of course."""
        try:
            session = self._resume(body)
        except Refused as refusal:
            if refusal.code != "conversation_over":
                raise
            return {"turns": None}
        turns = session.turns.defer("stages", "recap").prefetch_related("calls").reverse()[:SHOWN_TURNS]
        return {"turns": [show_turn(turn) for turn in reversed(turns)]}

    @operation(status=201)
    def start(self, key: str, body: Start) -> dict:
        identity, client = read_identity(self.embed, body.identity), self._hash_address()
        return {
            "conversation": start_visit(embed=self.embed, identity=identity, client=client, time_zone=body.time_zone)
        }

    @operation()
    def send(self, key: str, body: Message) -> HttpResponseBase:
        session = self._resume(body)
        turn, is_new = accept_message(session=session, message=body.message, idempotency_key=body.idempotency_key)
        return _stream(run_turn(turn) if is_new else _follow(turn))

    @operation()
    def follow(self, key: str, body: AboutTurn) -> HttpResponseBase:
        return _stream(_follow(self._find_turn(body)))

    @operation()
    def confirm(self, key: str, body: Decision) -> HttpResponseBase:
        return _stream(run_turn(confirm_calls(turn=self._find_turn(body), approve=body.approve, call_ids=body.calls)))

    @operation()
    def result(self, key: str, body: FunctionResult) -> HttpResponseBase:
        results = {str(body.call): Result(outcome=body.outcome, value=body.result, error=body.error)}
        return _stream(run_turn(give_client_results(turn=self._find_turn(body), results=results)))

    @operation(status=204)
    def stop(self, key: str, body: AboutTurn) -> None:
        request_stop(self._find_turn(body))

    @operation(status=204)
    def rate(self, key: str, body: Rating) -> None:
        rate_turn(self._find_turn(body), body.feedback)

    @operation(status=204)
    def close(self, key: str, body: Proofs) -> None:
        # One that is over already is as closed as it can be.
        with suppress(Refused):
            close_visit(embed=self.embed, token=body.conversation)

    def _resume(self, body: Proofs) -> Session:
        identity = read_identity(self.embed, body.identity)
        return resume_visit(embed=self.embed, identity=identity, token=body.conversation)

    def _find_turn(self, body: AboutTurn) -> Turn:
        return find_turn(self._resume(body), body.turn)

    def _hash_address(self) -> str:
        """Reads X-Forwarded-For only as far as the operator's proxies wrote it, as sign-in does."""
        network = ip_network(get_adapter().get_client_ip(self.request))
        if network.version == 6:
            # One subscriber has a whole /64 to choose from.
            mapped = network.network_address.ipv4_mapped
            network = ip_network(mapped) if mapped else network.supernet(new_prefix=64)
        return salted_hmac("visitor's address", str(network), algorithm="sha256").hexdigest()[:32]


def _follow(turn: Turn) -> Generator[Event, None, None]:
    # The first event carries the answer so far.
    return follow_turn(turn, offset=len(turn.answer))


def _stream(events: Generator[Event, None, None]) -> HttpResponseBase:
    return stream_events(events, show_turn=show_turn, show_call=show_call)
