import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="workspace",
            name="retention_days",
            field=models.PositiveSmallIntegerField(
                blank=True,
                help_text="Older turns, calls and visitors' documents are deleted for good. Blank keeps them.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(32767),
                ],
                verbose_name="days to keep conversations",
            ),
        ),
    ]
