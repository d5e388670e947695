from django.db import migrations

import apps.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0009_split_long_results"),
    ]

    operations = [
        migrations.AddField(
            model_name="turn",
            name="intents",
            field=apps.core.fields.OrderedJSONField(
                blank=True, default=list, help_text="The calls that its message is after."
            ),
        ),
    ]
