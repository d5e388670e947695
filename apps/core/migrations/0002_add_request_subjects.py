from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="seenrequest",
            name="scope",
            field=models.BigIntegerField(editable=False, help_text="The id of its workspace.", null=True),
        ),
        migrations.AddField(
            model_name="seenrequest",
            name="subject",
            field=models.UUIDField(editable=False, help_text="The id of the conversation that it began.", null=True),
        ),
        migrations.AddIndex(
            model_name="seenrequest", index=models.Index(fields=["subject"], name="seen_request_by_subject")
        ),
    ]
