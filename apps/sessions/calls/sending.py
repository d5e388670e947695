"""Takes a chosen command from its arguments to its result: bind, validate, ask, record, send."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import connections
from django.utils import timezone

from apps.agents.deployments.endpoints import resolve_endpoint
from apps.agents.releases.fixed_arguments import METADATA_KEY, Fixed, merge_fixed_arguments
from apps.agents.releases.offers import Offer
from apps.core.concurrency.waiting import release_connection
from apps.core.database.outages import outlast_outage
from apps.core.errors import Refused
from apps.core.prepared import insert_rows
from apps.core.schemas.validation import check_arguments
from apps.inference.conversation import Choice, Conversation, Exchange, Stage, Step
from apps.inference.routing.catalogue import Catalogue
from apps.inference.routing.router import respond
from apps.inference.servers.endpoints import Model
from apps.inference.servers.hosted import find_model
from apps.sessions.models import Call, CallStatus, Turn, TurnStatus
from apps.sessions.starting import load_runtime, open_sealed_secrets
from apps.tools.calling.commands import call_command
from apps.tools.calling.context import CallContext
from apps.tools.calling.results import Result

# Gives a call's result without sending anything. Checks use it to play recorded replies.
Replay = Callable[[Call], Result]

# Runs a command that is not an HTTP request. It may raise Refused, which fails the call.
Runner = Callable[["Caller", Call], Result]

CLIENT_KIND = "function"
MAX_PARALLEL_CALLS = 8
TEAMMATE_APPROVAL = timedelta(days=3)
# One budget for all the scripts, or the task, of a turn.
MAX_NESTED_CALLS = 40
MAX_NESTED_DEPTH = 5
MAX_NESTED_SECONDS = 600
CHANGING_FIELDS = (
    *("status", "expires_at", "result", "error", "status_code", "ms"),
    *("method", "url", "request_headers", "request_body"),
)


class Caller:
    """Makes the calls of one turn, as that turn's session may."""

    def __init__(self, turn: Turn, runners: Mapping[str, Runner], stages: list[Stage], replay: Replay | None) -> None:
        self.turn = turn
        self.session = turn.session
        self.runtime = load_runtime(turn.session)
        self.runners = runners
        self.stages = stages
        self.replay = replay
        self._depth = 0
        self._nested_deadline = time.monotonic() + MAX_NESTED_SECONDS

    @property
    def now(self) -> datetime:
        # The turn's own time, which a check or a replay sets to the day that it was recorded.
        return self.turn.created_at.astimezone(ZoneInfo(self.session.time_zone))

    @cached_property
    def model(self) -> Model:
        return find_model(self.runtime.spec.model)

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
        withheld = self.runtime.find_withheld(self.session.audience, agent.switched_off if agent else [])
        return withheld.union(self.session.withheld) if self.session.withheld else withheld

    def ask_model(
        self, catalogue: Catalogue, instructions: str, current: Exchange, **more: Any
    ) -> Iterator[str | Choice]:
        """One round, in which the model sees only what this session may use. `more` is for the `Conversation`."""
        conversation = Conversation(
            instructions=instructions,
            current=current,
            now=self.now,
            withheld=self.withheld,
            fixed=self.hidden_arguments,
            **more,
        )
        model = self.model
        release_connection()
        with closing(respond(model, catalogue, conversation, self.stages)) as output:
            for item in output:
                self.check_not_stopped()
                yield item

    def check_not_stopped(self) -> None:
        if self.turn.is_stop_requested:
            raise Refused("stopped", "The answer was stopped.")

    def call_unattended(self, name: str, arguments: dict[str, Any]) -> Call:
        """Makes a call for a script or a task, where nobody can approve a write or run a client's function."""
        is_spent = sum(call.is_nested for call in self.turn.call_list) >= MAX_NESTED_CALLS
        if is_spent or self._depth >= MAX_NESTED_DEPTH or time.monotonic() > self._nested_deadline:
            limits = f"{MAX_NESTED_CALLS} calls, {MAX_NESTED_DEPTH} levels and {MAX_NESTED_SECONDS} seconds"
            raise Refused("budget_spent", f"Scripts and tasks are limited to {limits} a turn.")
        if name not in self.runtime.offers:
            raise Refused("unknown_command", f"The agent has no command named {name}.")
        call = self.plan(name, arguments)
        call.is_nested = True
        if call.status == CallStatus.READY:
            self._depth += 1
            self.send([call])
            self._depth -= 1
        if not call.is_settled:
            call.status = CallStatus.DECLINED
            call.error = f"{name} was not sent: only read-only and pre-approved commands run unattended."
        return call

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
        """Runs calls that are ready: HTTP reads side by side, and with anything else among them, one after another."""
        if len(calls) == 1 or any(call.is_write or not call.method for call in calls):
            for call in calls:
                if run := outlast_outage(self._prepare, call):
                    release_connection()
                    settle(call, run())
                if call.is_write:
                    outlast_outage(store_calls, [call])
            return
        runs = {call: run for call in calls if (run := outlast_outage(self._prepare, call))}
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
        if offer.command.approval == "teammate" and call.status != CallStatus.SENDING:
            call.status, call.expires_at = CallStatus.NEEDS_TEAMMATE, timezone.now() + TEAMMATE_APPROVAL
            return None
        if offer.skill.tool.kind == CLIENT_KIND:
            call.status = CallStatus.NEEDS_CLIENT_RESULT
            return None
        call.status = CallStatus.SENDING
        if call.is_write:
            # Stored first, so that after a crash the outcome reads "unknown" and is never sent again.
            store_calls([call])
            if self._is_taken_for_dead():
                return partial(Result, outcome="failed", error="The turn was interrupted, so nothing was sent.")
        if not offer.command.method and (runner := self.runners.get(offer.skill.tool.kind)):
            return partial(self._run_here, runner, call)
        tool, secrets = resolve_endpoint(
            tool=offer.skill.tool,
            deployment=self.session.deployment,
            global_tool_id=self.runtime.global_tool_ids.get(offer.skill.sha256),
        )
        context = CallContext(
            secrets=secrets | open_sealed_secrets(self.session),
            workspace_id=call.workspace_id,
            conversation_id=str(self.session.pk),
            idempotency_key=str(call.id),
        )
        return partial(call_command, tool, offer.command, call.arguments, context)

    def _is_taken_for_dead(self) -> bool:
        """After a long outage the visitor may have been told to ask again, and the write would then happen twice."""
        turn, now = self.turn, timezone.now()
        if turn.status != TurnStatus.RUNNING or (now - turn.alive_at).total_seconds() < settings.RECOVERY_SECONDS / 2:
            return False
        return not Turn.unscoped.filter(pk=turn.pk, status=TurnStatus.RUNNING).update(alive_at=now)

    def _run_here(self, runner: Runner, call: Call) -> Result:
        started = time.perf_counter()
        try:
            result = runner(self, call)
        except Refused as refusal:
            result = Result(outcome="failed", error=refusal.message)
        return replace(result, ms=round((time.perf_counter() - started) * 1000))


def to_step(call: Call) -> Step:
    outcome = "pending" if call.status == CallStatus.NEEDS_TEAMMATE else str(call.status)
    return Step(call.command, call.open_arguments, outcome, call.result, call.error)


def settle(call: Call, result: Result) -> None:
    call.status, call.result, call.error = result.outcome, result.value, result.error
    call.method, call.url = result.method or call.method, result.url
    call.request_headers, call.request_body = result.request_headers, result.request_body
    call.status_code, call.ms = result.status_code, result.ms


def store_calls(calls: list[Call]) -> None:
    """Inserts or updates, in one query."""
    insert_rows(calls, or_update=CHANGING_FIELDS)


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
