from typing import cast

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator
from django.db import models

from apps.agents.models.drafts import Agent, validate_mapping
from apps.agents.models.releases import AgentRelease
from apps.core.database.triggers import Trigger
from apps.core.fields import OrderedJSONField
from apps.tenants.models import SealedValue, WorkspaceOwned

OTHER_AGENT = "A deployment can point only at its own agent's releases."


class Environment(models.TextChoices):
    STAGING = "staging"
    PRODUCTION = "production"


class Deployment(WorkspaceOwned):
    """One environment of an agent. It can be given its settings before its first release."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="deployments")
    environment = models.CharField(max_length=16, choices=Environment)
    release = models.ForeignKey(AgentRelease, models.RESTRICT, null=True, blank=True, related_name="deployments")
    previous_release = models.ForeignKey(
        AgentRelease, models.RESTRICT, null=True, blank=True, related_name="+", help_text="Where a rollback goes."
    )
    canary_release = models.ForeignKey(AgentRelease, models.RESTRICT, null=True, blank=True, related_name="+")
    canary_percent = models.PositiveSmallIntegerField(default=0, validators=[MaxValueValidator(99)])
    canary_since = models.DateTimeField(null=True, blank=True)
    base_urls = OrderedJSONField(
        "endpoint URLs", default=dict, blank=True, validators=[validate_mapping], help_text="By skill name."
    )
    requires = OrderedJSONField(
        default=dict, blank=True, editable=False, help_text="By skill, the widget settings without which it stays shut."
    )
    revision = models.PositiveIntegerField(default=1, editable=False, help_text="Goes up when its releases change.")
    updated_at = models.DateTimeField(auto_now=True)

    parent = "agent"

    class Meta:
        ordering = ["-environment"]
        constraints = [
            models.UniqueConstraint(fields=["agent", "environment"], name="one_deployment_an_environment"),
            models.CheckConstraint(
                condition=models.Q(canary_release=None, canary_percent=0)
                | models.Q(canary_release__isnull=False, canary_percent__range=(1, 99), release__isnull=False),
                name="canary_has_a_share",
                violation_error_message="A canary takes 1 to 99 percent of sessions from a deployed release.",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.agent} in {self.environment}"

    @property
    def live_release(self) -> AgentRelease:
        """For one that is known to have a release."""
        return cast(AgentRelease, self.release)

    def clean(self) -> None:
        super().clean()
        for release in (self.release, self.previous_release, self.canary_release):
            if release and release.agent_id != self.agent_id:
                raise ValidationError(OTHER_AGENT)

    @classmethod
    def get_triggers(cls) -> list[Trigger]:
        when = f"""EXISTS (
            SELECT 1 FROM {AgentRelease._meta.db_table}
            WHERE id IN (NEW.release_id, NEW.previous_release_id, NEW.canary_release_id) AND agent_id <> NEW.agent_id
        )"""
        return [Trigger("added", "INSERT", when, OTHER_AGENT), Trigger("changed", "UPDATE", when, OTHER_AGENT)]


class DeploymentSecret(SealedValue):
    """Takes the place of the workspace's secret of the same name, in one deployment."""

    deployment = models.ForeignKey(Deployment, models.CASCADE, related_name="secrets")

    parent = "deployment"

    class Meta(SealedValue.Meta):
        constraints = [models.UniqueConstraint(fields=["deployment", "name"], name="one_deployment_secret_of_a_name")]
