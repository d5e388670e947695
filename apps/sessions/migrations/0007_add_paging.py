from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0006_wipe_free_pages"),
    ]

    operations = [
        migrations.AddField(
            model_name="call",
            name="headers",
            field=apps.core.fields.OrderedJSONField(
                blank=True, help_text="Those of the reply that carry meaning.", null=True
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="is_whole",
            field=models.BooleanField(default=False, help_text="It asks for all the pages of a list."),
        ),
        migrations.AddField(
            model_name="call",
            name="page",
            field=apps.core.fields.OrderedJSONField(
                blank=True, help_text="How much of a paged list the result holds.", null=True
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="page_requests",
            field=apps.core.fields.OrderedJSONField(
                blank=True, help_text="Each request, if it took more than one.", null=True
            ),
        ),
        migrations.AddField(
            model_name="call",
            name="short_result",
            field=apps.core.fields.OrderedJSONField(
                blank=True, help_text="What later turns are told of a very long result.", null=True
            ),
        ),
    ]
