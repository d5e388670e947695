from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0004_remember_widget_requirements"),
    ]

    operations = [
        migrations.AlterField(
            model_name="skill",
            name="audience",
            field=models.CharField(
                blank=True,
                choices=[("anonymous", "Anyone"), ("signed", "Signed-in visitors"), ("server", "Only your own server")],
                help_text="Unset, a tool with credentials or a private address is for your own server, others for anyone.",
                max_length=16,
            ),
        ),
    ]
