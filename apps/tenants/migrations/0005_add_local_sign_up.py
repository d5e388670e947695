from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenants", "0004_fill_trust_and_key_makers")]

    operations = [
        migrations.AddField(
            model_name="user",
            name="has_signed_up_locally",
            field=models.BooleanField(
                default=False, editable=False, help_text="At the server's own machine, while it had no public URL."
            ),
        ),
    ]
