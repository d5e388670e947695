from typing import Any

from django.db import migrations
from django.db.models import Q


def trust_workspaces(apps: Any, schema_editor: Any) -> None:
    """Nothing stored tells an operator's own workspace from a stranger's, so each keeps its networks and quotas."""
    apps.get_model("tenants", "Workspace").objects.update(is_trusted=True)


def confirm_vouched_addresses(apps: Any, schema_editor: Any) -> None:
    """Of operators, and of those whom an operator added. Signing up always left a row for the address."""
    addresses = apps.get_model("account", "EmailAddress").objects
    users = apps.get_model("tenants", "User").objects.filter(Q(is_superuser=True) | Q(emailaddress=None)).distinct()
    for user in list(users):
        email = user.email.lower()
        if not addresses.filter(email=email, verified=True).exists():
            addresses.filter(user=user).update(primary=False)
            addresses.update_or_create(user=user, email=email, defaults={"verified": True, "primary": True})


def find_key_makers(apps: Any, schema_editor: Any) -> None:
    """The audit log names each key's maker, and the key by its first characters."""
    users = apps.get_model("tenants", "User").objects
    keys = apps.get_model("tenants", "ApiKey")._base_manager
    events = apps.get_model("tenants", "AuditEvent")._base_manager.filter(action="key.created")
    for workspace_id, actor, subject in list(events.values_list("workspace", "actor", "subject")):
        prefix = subject.rpartition("(")[2].removesuffix("…)")
        keys.filter(workspace=workspace_id, prefix=prefix).update(maker=users.filter(email=actor).first())


class Migration(migrations.Migration):
    dependencies = [
        ("account", "0009_emailaddress_unique_primary_email"),
        ("tenants", "0003_add_trust_and_key_makers"),
    ]

    operations = [
        migrations.RunPython(trust_workspaces),
        migrations.RunPython(confirm_vouched_addresses),
        migrations.RunPython(find_key_makers),
    ]
