import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import apps.tenants.models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0002_bound_retention"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="maker",
            field=models.ForeignKey(
                editable=False,
                help_text="The key ends when they lose its role.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="is_trusted",
            field=models.BooleanField(
                default=apps.tenants.models.is_local,
                help_text="Its tools may reach the private networks that you allow, and its default quotas are the large ones.",
                verbose_name="trusted",
            ),
        ),
        migrations.AlterField(
            model_name="installation",
            name="is_sign_up_open",
            field=models.BooleanField(
                default=apps.tenants.models.is_local,
                help_text="When off, only people with an invitation can make an account.",
                verbose_name="open sign-up",
            ),
        ),
    ]
