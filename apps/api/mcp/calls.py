"""Runs an MCP client's call as the one turn of a conversation, so that it is checked and traced like any other."""

import time
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

from django.core import signing

from apps.agents.models import Agent
from apps.agents.releases.offers import Offer
from apps.core.concurrency.waiting import release_connection
from apps.core.database.outages import outlast_outage
from apps.core.errors import Refused
from apps.inference.answers.fitting import fit_reply
from apps.sessions.calls.access import Access
from apps.sessions.calls.planning import plan_call
from apps.sessions.calls.sending import send_calls
from apps.sessions.calls.states import give_up
from apps.sessions.calls.waits import confirm_calls
from apps.sessions.models import CallStatus, Channel, Turn, TurnStatus
from apps.sessions.starting import find_session, start_session
from apps.sessions.turns.accepting import accept_message
from apps.sessions.turns.events import CallChanged, Event
from apps.sessions.turns.expiry import find_turn
from apps.sessions.turns.loop import finish_turn
from apps.sessions.turns.run import Run
from apps.sessions.turns.states import end_unheld
from apps.tools.kinds import KINDS

MESSAGE_BYTES = 2_000
POLL_SECONDS = 0.5
CANNOT_ASK = (
    "This command changes something, so a person has to approve it, and this MCP client cannot "
    "ask one. Use a client that supports elicitation, or have an editor mark the command pre-approved."
)


class Endpoint:
    def __init__(self, agent: Agent, environment: str, visitor_id: str, key_name: str) -> None:
        self.session = start_session(
            agent=agent,
            channel=Channel.MCP,
            audience="server",
            environment=environment,
            visitor_id=visitor_id,
            key_name=key_name,
            is_stored=False,
        )
        # Each request stands alone, so a canary would list one release's commands and call another's.
        assert self.session.deployment
        self.session.release = self.session.deployment.release
        self.name = agent.name
        self._access = Access(self.session)
        self._signer = signing.Signer(salt=f"mcp:{agent.pk}:{environment}:{key_name}:{visitor_id}")

    def list_offers(self) -> list[Offer]:
        return [offer for offer in self._access.runtime.offers.values() if self._is_served(offer)]

    def get_schema(self, offer: Offer) -> dict[str, Any]:
        hidden = self._access.hidden_arguments.get(offer.name, frozenset())
        return self._access.runtime.catalogue.get_listing(offer.name, hidden).schema

    def call(self, name: str, arguments: dict[str, Any], *, can_ask: bool) -> Turn:
        """The turn has ended, or waits for approval. Its first call is this one."""
        offer = self._access.runtime.offers.get(name)
        if offer is None or not self._is_served(offer):
            raise Refused("unknown_command", f"{self.name} has no command named {name[:128]}.")
        self.session.save(force_insert=True)
        try:
            turn, _ = accept_message(session=self.session, message=f"{name} {fit_reply(arguments, MESSAGE_BYTES)}")
        except Refused:
            self.session.delete()
            raise
        return finish_turn(turn, work=partial(_plan_and_send, name, arguments, can_ask))

    def write_ticket(self, turn: Turn, subject: str = "") -> str:
        """Names a waiting turn to the client. It is good only with the same key, agent, visitor and `subject`."""
        return self._signer.sign_object([str(turn.session_id), str(turn.pk), subject])

    def read_ticket(self, ticket: str, subject: str = "") -> Turn:
        try:
            session_id, turn_id, signed_subject = self._signer.unsign_object(ticket)
        except signing.BadSignature:
            signed_subject = None
        if signed_subject != subject:
            raise Refused("bad_ticket", "That approval was not asked for this call.")
        return find_turn(find_session(self.session.workspace_id, session_id), turn_id)

    def _is_served(self, offer: Offer) -> bool:
        is_offered = offer.name in self._access.runtime.catalogue.functions
        is_runnable = is_offered and not KINDS[offer.skill.tool.kind].runs_in_client
        return is_runnable and offer.name not in self._access.withheld


def decide(turn: Turn, *, approve: bool) -> Turn:
    """Only the first answer counts. A later one gets the turn as it stands, and sends nothing."""
    if turn.status != TurnStatus.NEEDS_CONFIRMATION:
        return turn
    return finish_turn(
        confirm_calls(turn=turn, approve=approve, by=f"MCP client ({turn.session.key_name}…)"), work=_send
    )


def watch(turn: Turn) -> Generator[Turn, None, None]:
    """Yields the turn until it has ended: the answer reaches whichever process the client posts it to."""
    try:
        yield turn
        while turn.status in (TurnStatus.NEEDS_CONFIRMATION, TurnStatus.RUNNING):
            release_connection()
            time.sleep(POLL_SECONDS)
            turn = outlast_outage(find_turn, turn.session, turn.pk)
            yield turn
    finally:
        # The client has hung up, so nobody would learn what came of an approval.
        if turn.is_paused:
            outlast_outage(end_unheld, turn, reason="The MCP client hung up.")


def _plan_and_send(name: str, arguments: dict[str, Any], can_ask: bool, run: Run) -> Iterator[Event]:
    call = plan_call(run, name, arguments, by="client")
    if call.status == CallStatus.NEEDS_CONFIRMATION and not can_ask:
        give_up(call, reason=CANNOT_ASK)
    yield from _send(run)


def _send(run: Run) -> Iterator[Event]:
    call = run.turn.call_list[0]
    if call.status == CallStatus.READY:
        send_calls(run, [call])
    yield CallChanged(call)
