import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="SeenRequest",
            fields=[
                (
                    "id",
                    models.CharField(
                        editable=False,
                        help_text="A keyed hash of its identity.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "content",
                    models.CharField(blank=True, editable=False, help_text="A keyed hash of its body.", max_length=64),
                ),
                (
                    "sender",
                    models.CharField(
                        blank=True, editable=False, help_text="A keyed hash of its browser.", max_length=64
                    ),
                ),
                ("outcome", models.TextField(blank=True, editable=False)),
                (
                    "is_spent",
                    models.BooleanField(
                        default=False, help_text="Whether a repeat is refused after that time.", verbose_name="spent"
                    ),
                ),
                (
                    "answers_until",
                    models.DateTimeField(
                        blank=True,
                        help_text="Until when a repeat gets its answer. Unset while it is under way.",
                        null=True,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["-created_at"],
                "indexes": [
                    models.Index(fields=["-created_at"], name="newest_seen_requests"),
                    models.Index(fields=["sender"], name="seen_request_by_sender"),
                ],
            },
        ),
    ]
