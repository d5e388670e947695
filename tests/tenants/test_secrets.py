import pytest
from cryptography.fernet import Fernet
from django.core.management import call_command

from apps.core.errors import Refused
from apps.tenants.credentials.secrets import save_secret
from apps.tenants.models import AuditEvent, Secret
from tests.support.use_cases import open_secrets


def save(workspace, value):
    save_secret(workspace=workspace, name="token", value=value, origins=["https://shop.example/api"], actor=None)


def read(workspace):
    return open_secrets(workspace, ["token"])["token"].value


def test_a_secret_is_encrypted_at_rest(workspace):
    save(workspace, " s3cret-value\n")
    assert read(workspace) == "s3cret-value"
    assert "s3cret-value" not in str([*Secret.unscoped.values(), *AuditEvent.unscoped.values()])


def test_keys_rotate_while_every_secret_stays_readable(workspace, other_workspace, settings):
    new_key = Fernet.generate_key().decode()
    save(workspace, "before")
    settings.ENCRYPTION_KEYS = [new_key, *settings.ENCRYPTION_KEYS]
    save(other_workspace, "during")
    assert read(workspace) == "before"
    assert "Encrypted 2 secrets" in call_command("key", "rotate")
    settings.ENCRYPTION_KEYS = [new_key]
    assert [read(workspace), read(other_workspace)] == ["before", "during"]


def test_rotating_without_the_old_key_says_so_and_loses_nothing(workspace, settings):
    save(workspace, "before")
    old_keys, settings.ENCRYPTION_KEYS = settings.ENCRYPTION_KEYS, [Fernet.generate_key().decode()]
    with pytest.raises(Refused, match="CALLBOARD_ENCRYPTION_KEYS"):
        call_command("key", "rotate")
    settings.ENCRYPTION_KEYS = old_keys
    assert read(workspace) == "before"
