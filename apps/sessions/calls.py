"""Takes a chosen command from its arguments to its result: bind, validate, ask, record, send."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cached_property, partial
from typing import Any

from django.conf import settings
from django.db import connections
from django.utils import timezone

from apps.agents.endpoints import resolve_endpoint
from apps.agents.fixed_arguments import METADATA_KEY, Fixed, merge_fixed_arguments
from apps.agents.offers import Offer
from apps.core.errors import Refused
from apps.core.schemas import check_arguments
from apps.core.waiting import release_connection
from apps.sessions.models import Call, CallStatus, Turn
from apps.sessions.starting import load_runtime, open_sealed_secrets
from apps.tools.calling import call_command
from apps.tools.context import CallContext
from apps.tools.results import Result

# Gives a call's result without sending anything. Checks use it to play recorded replies.
Replay = Callable[[Call], Result]

CLIENT_KIND = "function"
MAX_PARALLEL_CALLS = 8


class Caller:
    """Makes the calls of one turn, as that turn's session may."""

    def __init__(self, turn: Turn, replay: Replay | None = None) -> None:
        self.turn = turn
        self.session = turn.session
        self.runtime = load_runtime(turn.session)
        self.replay = replay

    @cached_property
    def fixed(self) -> dict[str, dict[str, Fixed]]:
        return merge_fixed_arguments(
            self.runtime.fixed_targets,
            agent=self.runtime.spec.metadata.get(METADATA_KEY, {}),
            visitor=self.session.visitor.fixed_arguments if self.session.visitor else {},
            session=self.session.fixed_arguments,
        )

    @cached_property
    def hidden_arguments(self) -> dict[str, frozenset[str]]:
        fixed_only = self.runtime.fixed_only
        return fixed_only | {name: fixed_only.get(name, frozenset()).union(f) for name, f in self.fixed.items()}

    @cached_property
    def withheld(self) -> frozenset[str]:
        agent = self.session.agent
        return self.runtime.find_withheld(self.session.audience, agent.switched_off if agent else [])

    def plan(self, name: str, arguments: dict[str, Any]) -> Call:
        """Adds a call to the turn, ready to send, waiting for approval, or failed. Nothing is stored yet."""
        offer = self.runtime.offers[name]
        fixed, hidden = self.fixed.get(name, {}), self.hidden_arguments.get(name, frozenset())
        call = Call(
            workspace_id=self.turn.workspace_id,
            turn=self.turn,
            position=len(self.turn.call_list),
            skill=offer.skill.name,
            command=name,
            description=offer.command.description,
            arguments={k: v for k, v in arguments.items() if k not in hidden} | {k: f.value for k, f in fixed.items()},
            fixed_by={argument: value.scope for argument, value in fixed.items()},
            is_write=offer.command.is_write,
            method=offer.command.method,
        )
        try:
            self._check(call, offer, unset=hidden - fixed.keys())
        except Refused as refusal:
            settle(call, Result(outcome="failed", error=refusal.message))
        else:
            if offer.command.needs_approval and not self.replay:
                call.status = CallStatus.NEEDS_CONFIRMATION
                call.expires_at = timezone.now() + timedelta(seconds=settings.APPROVAL_SECONDS)
        self.turn.call_list.append(call)
        return call

    def send(self, calls: list[Call]) -> None:
        """Runs calls that are ready: reads side by side, and with any write among them, one after another."""
        if len(calls) == 1 or any(call.is_write for call in calls):
            for call in calls:
                if run := self._prepare(call):
                    release_connection()
                    settle(call, run())
                if call.is_write:
                    store_calls([call])
            return
        runs = {call: run for call in calls if (run := self._prepare(call))}
        release_connection()
        with ThreadPoolExecutor(MAX_PARALLEL_CALLS) as pool:
            for call, result in zip(runs, pool.map(_run_on_thread, runs.values()), strict=True):
                settle(call, result)

    def _check(self, call: Call, offer: Offer, unset: frozenset[str]) -> None:
        if unset:
            raise Refused(
                "fixed_only", f"{call.command} needs {', '.join(sorted(unset))}, which only the site can set."
            )
        call.arguments = _check_arguments_of(call, offer)
        for earlier in self.turn.call_list:
            if call.is_write and (earlier.command, earlier.arguments) == (call.command, call.arguments):
                raise Refused(
                    "repeated_write", "This action was already requested in this turn, so it was not repeated."
                )

    def _prepare(self, call: Call) -> Callable[[], Result] | None:
        """Does a call's database work. Returns what is left to do, or None if the call has moved on without it."""
        # Looked up again: while a call waited for approval, it may have been switched off or left the draft.
        offer = self.runtime.offers.get(call.command)
        if offer is None or call.command in self.withheld:
            return partial(Result, outcome="failed", error=f"{call.command} is switched off.")
        if self.replay:
            return partial(self.replay, call)
        if offer.skill.tool.kind == CLIENT_KIND:
            call.status = CallStatus.NEEDS_CLIENT_RESULT
            return None
        tool, secrets = resolve_endpoint(
            workspace_id=call.workspace_id,
            tool=offer.skill.tool,
            deployment=self.session.deployment,
            global_tool_id=self.runtime.global_tool_ids.get(offer.skill.name),
        )
        call.status = CallStatus.SENDING
        if call.is_write:
            # Stored first, so that after a crash the outcome reads "unknown" and is never sent again.
            store_calls([call])
        context = CallContext(
            secrets=secrets | open_sealed_secrets(self.session),
            workspace_id=call.workspace_id,
            idempotency_key=str(call.id),
        )
        return partial(call_command, tool, offer.command, call.arguments, context)


def settle(call: Call, result: Result) -> None:
    call.status, call.result, call.error = result.outcome, result.value, result.error
    call.method, call.url = result.method or call.method, result.url
    call.request_headers, call.request_body = result.request_headers, result.request_body
    call.status_code, call.ms = result.status_code, result.ms


def store_calls(calls: list[Call]) -> None:
    """Inserts or updates, in one query."""
    changing = ["status", "result", "error", "method", "url", "request_headers", "request_body", "status_code", "ms"]
    Call.unscoped.bulk_create(calls, update_conflicts=True, unique_fields=["id"], update_fields=changing)


def _check_arguments_of(call: Call, offer: Offer) -> dict[str, Any]:
    try:
        return check_arguments(offer.command.parameters, call.arguments)
    except Refused:
        if not call.fixed_by:
            raise
        # The model reads this message, and the validator's own would quote the fixed value.
        names = ", ".join(call.fixed_by)
        raise Refused("bad_arguments", f"The arguments, with {names} as the site fixed them, are not valid.") from None


def _run_on_thread(run: Callable[[], Result]) -> Result:
    try:
        return run()
    finally:
        # Storing a rotated refresh token opens a connection for this thread.
        connections.close_all()
