import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_initial"),
        ("chat", "0002_initial"),
        ("tenants", "0002_bound_retention"),
    ]

    operations = [
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField(default=0, help_text="Among its turn's messages.")),
                (
                    "author",
                    models.CharField(
                        choices=[("visitor", "Visitor"), ("bot", "Bot"), ("teammate", "Teammate")], max_length=16
                    ),
                ),
                ("text", apps.core.fields.ForeignTextField(blank=True)),
                (
                    "attachments",
                    apps.core.fields.OrderedJSONField(
                        blank=True, default=list, help_text="Its parts besides the text."
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "read_at",
                    models.DateTimeField(
                        blank=True, help_text="When the widget showed one that came unasked.", null=True
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Recount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField()),
                ("changed_at", models.DateTimeField()),
            ],
            options={
                "ordering": ["-day"],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AlterModelOptions(
            name="session",
            options={"ordering": ["-created_at"]},
        ),
        migrations.AddField(
            model_name="call",
            name="decisions",
            field=apps.core.fields.OrderedJSONField(
                blank=True, default=list, help_text="How each of its waits ended: who, and why."
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="status",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("completed", "Completed"),
                    ("failed", "Failed"),
                ],
                default="queued",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="step",
            field=models.PositiveSmallIntegerField(default=0, help_text="The one that it has reached, counted from 1."),
        ),
        migrations.AddField(
            model_name="execution",
            name="turn",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="execution",
                to="chat.turn",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="browser",
            field=models.UUIDField(
                blank=True,
                editable=False,
                help_text="A hash of the secret that an anonymous visitor's browser keeps.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="call",
            name="expires_at",
            field=models.DateTimeField(blank=True, help_text="When its wait runs out.", null=True),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["status", "created_at"], name="execution_by_status"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("browser__isnull", False)), fields=["browser"], name="session_by_browser"
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="session",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="messages", to="chat.session"
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="turn",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="chat.turn",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="workspace",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="tenants.workspace"),
        ),
        migrations.AddField(
            model_name="recount",
            name="workspace",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="tenants.workspace"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["session", "id"], name="message_by_session"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("turn", "position"), name="one_message_of_a_position"),
        ),
        migrations.AddConstraint(
            model_name="recount",
            constraint=models.UniqueConstraint(fields=("workspace", "day"), name="one_recount_of_a_day"),
        ),
    ]
