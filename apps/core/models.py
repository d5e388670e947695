from django.db import models
from django.utils import timezone


class SeenRequest(models.Model):
    """Lets a request that comes again act only once. No body or answer can be read without that request in hand."""

    id = models.CharField(primary_key=True, max_length=64, editable=False, help_text="A keyed hash of its identity.")
    content = models.CharField(max_length=64, blank=True, editable=False, help_text="A keyed hash of its body.")
    sender = models.CharField(max_length=64, blank=True, editable=False, help_text="A keyed hash of its browser.")
    scope = models.BigIntegerField(null=True, editable=False, help_text="The id of its workspace.")
    subject = models.UUIDField(null=True, editable=False, help_text="The id of the conversation that it began.")
    outcome = models.TextField(blank=True, editable=False)
    is_spent = models.BooleanField("spent", default=False, help_text="Whether a repeat is refused after that time.")
    answers_until = models.DateTimeField(
        null=True, blank=True, help_text="Until when a repeat gets its answer. Unset while it is under way."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["-created_at"], name="newest_seen_requests"),
            models.Index(fields=["sender"], name="seen_request_by_sender"),
            models.Index(fields=["subject"], name="seen_request_by_subject"),
        ]

    def __str__(self) -> str:
        return f"request {self.id[:8]}"
