from django.core.validators import MaxLengthValidator, MaxValueValidator
from django.db import models

from apps.core.fields import ForeignTextField, OrderedJSONField
from apps.tenants.models import WorkspaceOwned

MAX_ADDRESS_CHARACTERS = 600


class Audience(models.TextChoices):
    """From the least trusted to the most."""

    ANONYMOUS = "anonymous", "Anyone"
    SIGNED = "signed", "Signed-in visitors"
    SERVER = "server", "Only your own server"


def list_open_to(audience: str) -> list[str]:
    """The audiences whose sources a visitor of this one may read."""
    return Audience.values[: Audience.values.index(audience) + 1]


class Kind(models.TextChoices):
    SITE = "site"
    FILES = "files"


class Status(models.TextChoices):
    QUEUED = "queued"
    READING = "reading"
    READY = "ready"
    FAILED = "failed"


class Source(WorkspaceOwned):
    """Where some of an agent's help pages come from. It is part of no release."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="sources")
    kind = models.CharField(max_length=8, choices=Kind)
    name = models.CharField(max_length=MAX_ADDRESS_CHARACTERS, help_text="A site's address, or what files are called.")
    audience = models.CharField(
        max_length=16,
        choices=Audience,
        blank=True,
        help_text="Unset, a site at a private address is for your own server, and the rest for anyone.",
    )
    refresh_hours = models.PositiveSmallIntegerField(
        "hours between readings", default=24, validators=[MaxValueValidator(24 * 365)], help_text="0 for never."
    )
    status = models.CharField(max_length=8, choices=Status, default=Status.READY, editable=False)
    error = ForeignTextField(blank=True, editable=False)
    reading = models.PositiveIntegerField(default=0, editable=False, help_text="How many readings have begun.")
    worked_at = models.DateTimeField(null=True, editable=False, help_text="When it was last queued or worked on.")
    due_at = models.DateTimeField(null=True, editable=False, db_index=True, help_text="Of its next reading.")
    created_at = models.DateTimeField(auto_now_add=True)

    parent = "agent"

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "name"],
                name="one_source_of_a_name",
                violation_error_message="The agent has that source already.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_busy(self) -> bool:
        return self.status in (Status.QUEUED, Status.READING)


class Page(WorkspaceOwned):
    """A web page or a file of a source, or else a document. One that failed keeps its last good text."""

    # Unset for a visitor's own document, which is no part of the agent's knowledge.
    agent = models.ForeignKey("agents.Agent", models.CASCADE, null=True, related_name="pages")
    source = models.ForeignKey(Source, models.CASCADE, null=True, related_name="pages", db_index=False)
    document = models.OneToOneField("chat.Document", models.CASCADE, null=True, related_name="page")
    name = models.CharField(max_length=MAX_ADDRESS_CHARACTERS, blank=True, help_text="Its address or file name.")
    title = ForeignTextField(blank=True)
    url = ForeignTextField("URL", blank=True, validators=[MaxLengthValidator(MAX_ADDRESS_CHARACTERS)])
    digest = models.CharField(max_length=64, blank=True, help_text="Of its title and text. Empty if it has none.")
    error = ForeignTextField(blank=True)
    found_in = models.PositiveIntegerField(default=0, help_text="The last reading that came across it.")
    read_in = models.PositiveIntegerField(default=0, help_text="The last reading that dealt with it.")
    changed_at = models.DateTimeField(null=True)
    conditions = OrderedJSONField(default=dict, blank=True, help_text="Headers that ask for it only if it changed.")
    links = OrderedJSONField(default=list, blank=True)
    text = ForeignTextField(blank=True, help_text="As Markdown. A document holds its own.")
    upload = models.BinaryField(null=True, help_text="The file, until the worker has read it.")

    parent = "source"

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="one_page_of_a_name")]
        indexes = [
            models.Index(fields=["source", "found_in", "read_in"], name="page_by_reading"),
            models.Index(fields=["source", "digest"], name="page_by_digest"),
        ]

    def __str__(self) -> str:
        # Not a document's title, which may be a visitor's words.
        return self.name or f"page {self.pk}"

    @property
    def is_waiting(self) -> bool:
        return self.read_in < self.found_in


class Encoded(models.IntegerChoices):
    NOT_YET = 0
    ENGLISH = 1
    MULTILINGUAL = 2


class Passage(WorkspaceOwned):
    """A paragraph or a few. Only its vectors ever change: an edited page gets new passages."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, null=True, related_name="passages", db_index=False)
    page = models.ForeignKey(Page, models.CASCADE, related_name="passages")
    section = models.PositiveIntegerField(help_text="The passages under one heading share it.")
    is_english = models.BooleanField(default=True)
    encoded = models.PositiveSmallIntegerField(choices=Encoded, default=Encoded.NOT_YET)
    english = models.BinaryField(null=True, help_text="Its meaning to the English encoder.")
    multilingual = models.BinaryField(null=True, help_text="Its meaning to the multilingual encoder.")
    words = models.BinaryField(help_text="The hash and weight of each stem.")
    anchor = ForeignTextField(blank=True)
    headings = ForeignTextField(blank=True)
    text = ForeignTextField()

    parent = "page"

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["agent", "encoded", "id"], name="passage_by_agent"),
            models.Index(fields=["page"], condition=models.Q(encoded=0), name="passages_to_encode"),
        ]

    def __str__(self) -> str:
        return f"passage {self.pk}"
