import json
from collections import Counter
from functools import cached_property
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from apps.agents.models import Agent, AgentRelease
from apps.checks.specs import CheckSpec
from apps.core.database.versions import DRAFT, hash_content
from apps.core.fields import ForeignTextField, OrderedJSONField
from apps.sessions.models import Session
from apps.tenants.models import WorkspaceOwned


class Check(WorkspaceOwned):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="checks")
    name = models.CharField(max_length=100)
    content = OrderedJSONField(help_text="The turns, and the session that they run in.")
    sha256 = models.CharField("SHA-256", max_length=64, editable=False, help_text="A result counts while this is its.")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    parent = "agent"

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["agent", "name"], name="one_check_of_a_name")]

    def __str__(self) -> str:
        return f'the check "{self.name}" of {self.agent}'

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.sha256 = hash_content(json.dumps(self.content, sort_keys=True))
        super().save(*args, **kwargs)

    def clean(self) -> None:
        super().clean()
        if Check.objects.filter(agent_id=self.agent_id, name=self.name).exclude(pk=self.pk).exists():
            raise ValidationError({"name": f'There is already a check named "{self.name}".'})
        try:
            self.read_spec()
        except (msgspec.ValidationError, TypeError) as error:
            raise ValidationError({"content": str(error)}) from None

    def read_spec(self) -> CheckSpec:
        return msgspec.convert({**self.content, "name": self.name}, CheckSpec)


class Status(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    # No verdict was reached: the model did not answer, or the worker stopped.
    ERROR = "error", "Did not finish"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class CheckRun(WorkspaceOwned):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="check_runs")
    release = models.ForeignKey(AgentRelease, models.SET_NULL, null=True, blank=True, related_name="check_runs")
    version = models.CharField(max_length=20, help_text='"draft" or a release number.')
    sha256 = models.CharField("SHA-256", max_length=64, help_text="Of the release, or of one made from the draft.")
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    error = ForeignTextField(blank=True)
    started_by = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)
    alive_at = models.DateTimeField(default=timezone.now, help_text="When a worker last moved it on.")

    parent = "agent"

    class Meta:
        ordering = ["-id"]
        indexes = [models.Index(fields=["agent", "sha256"], name="check_run_by_content")]

    def __str__(self) -> str:
        return f"check run {self.pk} of {self.agent}"

    @property
    def subject(self) -> str:
        return "the draft" if self.version == DRAFT else f"release {self.version}"

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @cached_property
    def counts(self) -> dict[str, int]:
        statuses = Counter(result.status for result in self.results.all())
        return {
            "total": statuses.total(),
            "finished": statuses.total() - sum(statuses[status] for status in UNFINISHED),
            "passed": statuses[Status.PASSED],
        }


class CheckResult(WorkspaceOwned):
    """Holds its own copy of the check, which may be edited or deleted later."""

    run = models.ForeignKey(CheckRun, models.CASCADE, related_name="results")
    name = models.CharField(max_length=100)
    content = OrderedJSONField()
    sha256 = models.CharField("SHA-256", max_length=64)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    problems = OrderedJSONField(default=list, blank=True, help_text="What differed, in words.")
    actual = OrderedJSONField(default=list, blank=True, help_text="The calls and the answer of each turn that ran.")
    session = models.ForeignKey(Session, models.SET_NULL, null=True, blank=True, related_name="check_results")
    ms = models.PositiveIntegerField("duration in ms", default=0)
    plays = models.PositiveSmallIntegerField(default=0, help_text="How often it was played, rewordings included.")
    passes = models.PositiveSmallIntegerField(default=0)

    parent = "run"

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    def read_spec(self) -> CheckSpec:
        return msgspec.convert({**self.content, "name": self.name}, CheckSpec)
