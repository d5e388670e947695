from collections.abc import Sequence
from functools import cached_property
from uuid import uuid4

from django.db import models
from django.utils import timezone

from apps.core.concurrency.counters import Addition
from apps.core.fields import ForeignTextField, OrderedJSONField
from apps.sessions.models.conversations import Session
from apps.tenants.models import WorkspaceOwned

# How far back the model is reminded. It keeps a turn's cost flat however long the conversation grows.
REMEMBERED_TURNS = 12


class TurnStatus(models.TextChoices):
    RUNNING = "running"
    COMPLETED = "completed"
    NEEDS_CONFIRMATION = "needs_confirmation"
    NEEDS_CLIENT_RESULT = "needs_client_result"
    FAILED = "failed"


class Turn(WorkspaceOwned):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    session = models.ForeignKey(Session, models.CASCADE, related_name="turns", db_index=False)
    number = models.PositiveIntegerField()
    idempotency_key = models.CharField(max_length=200, blank=True)
    status = models.CharField(max_length=24, choices=TurnStatus, default=TurnStatus.RUNNING)
    message = ForeignTextField()
    answer = ForeignTextField(blank=True)
    error_code = models.CharField(max_length=64, blank=True)
    error = ForeignTextField(blank=True)
    rounds = models.PositiveSmallIntegerField(default=0, help_text="How often the model chose calls.")
    recap = OrderedJSONField(default=list, blank=True, help_text="Its calls in brief, for later turns' prompts.")
    stages = OrderedJSONField(default=list, blank=True, help_text="The router's work: shortlist, prompts, times.")
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    ms = models.PositiveIntegerField("duration in ms", default=0, help_text="Not counting waits for the visitor.")
    created_at = models.DateTimeField(default=timezone.now)
    alive_at = models.DateTimeField(default=timezone.now, help_text="When a process last worked on it.")
    followed_at = models.DateTimeField(null=True, blank=True, help_text="When a resumed stream last read it.")
    is_stop_requested = models.BooleanField(default=False)
    feedback = models.CharField(max_length=4, blank=True, choices=[("up", "Thumbs up"), ("down", "Thumbs down")])

    parent = "session"
    # What to take off the counts of running turns when it stops.
    admission: Sequence[Addition] = ()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["session", "number"], name="one_turn_of_a_number"),
            models.UniqueConstraint(
                fields=["session", "idempotency_key"], condition=~models.Q(idempotency_key=""), name="one_turn_of_a_key"
            ),
        ]
        indexes = [
            models.Index(fields=["workspace", "-created_at"], name="turn_by_workspace"),
            models.Index(fields=["-created_at"], name="newest_turns"),
            models.Index(fields=["status", "-created_at"], name="turn_by_status"),
        ]

    def __str__(self) -> str:
        return f"turn {self.number} of conversation {self.session_id}"

    @property
    def is_paused(self) -> bool:
        return self.status in (TurnStatus.NEEDS_CONFIRMATION, TurnStatus.NEEDS_CLIENT_RESULT)

    @cached_property
    def call_list(self) -> list["Call"]:
        """Its calls in order. A running turn keeps this up to date, ahead of the database."""
        return list(self.calls.all())

    @property
    def chosen_calls(self) -> list["Call"]:
        """Those that the agent's model chose."""
        return [call for call in self.call_list if not call.is_nested]

    @cached_property
    def history(self) -> list[tuple[str, list, str]]:
        """The message, recap and answer of the turns before it, oldest first."""
        earlier = self.session.turns.filter(number__range=(self.number - REMEMBERED_TURNS, self.number - 1))
        return list(earlier.values_list("message", "recap", "answer")) if self.number > 1 else []


class CallStatus(models.TextChoices):
    NEEDS_CONFIRMATION = "needs_confirmation"
    NEEDS_CLIENT_RESULT = "needs_client_result"
    NEEDS_TEAMMATE = "needs_teammate", "Waiting for the team"
    READY = "ready"
    SENDING = "sending"
    DONE = "done"
    FAILED = "failed"
    DECLINED = "declined"
    UNKNOWN = "unknown", "Outcome unknown"


class Call(WorkspaceOwned):
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="calls", db_index=False)
    position = models.PositiveSmallIntegerField()
    skill = models.CharField(max_length=64)
    command = models.CharField(max_length=64, help_text="The name that the model knows it by.")
    description = ForeignTextField(blank=True)
    arguments = OrderedJSONField(default=dict, blank=True)
    fixed_by = OrderedJSONField(default=dict, blank=True, help_text="The scope that supplied each fixed argument.")
    is_nested = models.BooleanField(default=False, help_text="Made by a script or a task, not by the agent's model.")
    is_write = models.BooleanField(default=False)
    status = models.CharField(max_length=24, choices=CallStatus, default=CallStatus.READY)
    expires_at = models.DateTimeField(null=True, blank=True, help_text="Until when it can be approved.")
    method = models.CharField(max_length=32, blank=True)
    url = ForeignTextField("URL", blank=True)
    request_headers = OrderedJSONField(null=True, blank=True)
    request_body = ForeignTextField(blank=True)
    status_code = models.PositiveSmallIntegerField(null=True, blank=True)
    result = OrderedJSONField(null=True, blank=True)
    error = ForeignTextField(blank=True)
    ms = models.PositiveIntegerField("duration in ms", default=0)
    created_at = models.DateTimeField(default=timezone.now)

    parent = "turn"

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["turn", "position"], name="one_call_of_a_position")]
        indexes = [
            models.Index(fields=["-created_at"], name="newest_calls"),
            models.Index(fields=["status", "-created_at"], name="call_by_status"),
        ]

    def __str__(self) -> str:
        return self.command

    @property
    def ok(self) -> bool:
        return self.status == CallStatus.DONE

    @property
    def is_settled(self) -> bool:
        return self.status in (CallStatus.DONE, CallStatus.FAILED, CallStatus.DECLINED, CallStatus.UNKNOWN)

    @property
    def open_arguments(self) -> dict:
        """Those that the model filled, and so the only ones that it and the visitor may see."""
        return {name: value for name, value in self.arguments.items() if name not in self.fixed_by}
