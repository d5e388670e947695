from django.core.validators import RegexValidator
from django.db import models
from django.utils.crypto import get_random_string

from apps.agents.models.deployments import Environment
from apps.agents.models.drafts import Agent, validate_mapping, validate_texts
from apps.core.fields import CiphertextField, OrderedJSONField
from apps.core.secrets.encryption import LOST, decrypt
from apps.tenants.models import WorkspaceOwned


def make_publishable_key() -> str:
    return f"pk_{get_random_string(24)}"


class Theme(models.TextChoices):
    AUTO = "auto", "As the visitor's device"
    LIGHT = "light"
    DARK = "dark"


class Embed(WorkspaceOwned):
    """The widget for one environment of an agent. It is part of no release, so a change acts at once."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="embeds")
    environment = models.CharField(max_length=16, choices=Environment)
    key = models.CharField("publishable key", max_length=32, unique=True, default=make_publishable_key, editable=False)
    origins = OrderedJSONField(default=list, blank=True, validators=[validate_texts])
    has_link = models.BooleanField("anyone with the link can chat", default=False)

    title = models.CharField(max_length=60, default="Assistant")
    greeting = models.TextField(max_length=500, blank=True, default="Hello! How can I help?")
    starters = OrderedJSONField(default=list, blank=True, validators=[validate_texts])
    color = models.CharField(
        "colour",
        max_length=7,
        default="#4f4ad9",
        validators=[RegexValidator(r"\A#[0-9a-fA-F]{6}\Z", "Give a colour such as #4f4ad9.")],
    )
    theme = models.CharField(max_length=8, choices=Theme, default=Theme.AUTO)

    signing_secret = CiphertextField(blank=True, editable=False)
    previous_signing_secret = CiphertextField(blank=True, editable=False)
    claims = OrderedJSONField(
        default=dict, blank=True, validators=[validate_mapping], help_text="For each argument, the claim that fixes it."
    )
    visitor_secrets = OrderedJSONField(
        default=dict, blank=True, help_text="The secrets that the visitor's own API token replaces, with their origins."
    )

    parent = "agent"

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "environment"], name="one_embed_an_environment")]

    def __str__(self) -> str:
        return f"the widget of {self.agent} in {self.environment}"

    @property
    def appearance(self) -> dict:
        return {name: getattr(self, name) for name in ("title", "greeting", "starters", "color", "theme")}

    def open_signing_secrets(self) -> list[str]:
        """The newest first."""
        sealed = (self.signing_secret, self.previous_signing_secret)
        return [decrypt(each) for each in sealed if each not in ("", LOST)]
