from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from apps.core.database.saving import delete_unused, refuse_as_raced
from apps.core.database.statements import Select
from apps.core.errors import Refused
from apps.core.outbound import origin_of
from apps.core.secrets.encryption import encrypt
from apps.core.secrets.values import OpenSecret
from apps.core.secrets.versions import strip_version
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import SealedValue, Secret, Workspace
from apps.tenants.scoping import get_workspace_id

# It has to fit in a header, and processes remember what they work out from it.
MAX_SECRET_CHARACTERS = 2**15

_secrets = Select(Secret, by=("workspace", "name"))


def save_secret(*, workspace: Workspace, name: str, value: str, origins: Iterable[str], actor: Actor) -> Secret:
    secret = workspace.secret_set.filter(name=name).first() or Secret(workspace=workspace, name=name)
    is_new = secret.pk is None
    try:
        with transaction.atomic():
            seal_secret(secret=secret, value=value, origins=origins, actor=actor)
    except (IntegrityError, ValidationError):
        if is_new and workspace.secret_set.filter(name=name).exists():
            raise refuse_as_raced(secret) from None
        raise
    return secret


def list_versions(workspace: Workspace, name: str) -> list[Secret]:
    """Every version of the secret that `name` is one of, oldest first."""
    name = strip_version(name)
    rows = (row for row in workspace.secret_set.filter(name__startswith=name) if strip_version(row.name) == name)
    return sorted(rows, key=lambda row: (len(row.name), row.name))


@transaction.atomic
def replace_secret(*, workspace: Workspace, name: str, value: str, origins: Collection[str], actor: Actor) -> Secret:
    """Gives every version the value, so that no release keeps an old one. `token--2` means that version alone."""
    secret = save_secret(workspace=workspace, name=name, value=value, origins=origins, actor=actor)
    for version in list_versions(workspace, name):
        if version != secret and strip_version(version.name) == name:
            seal_secret(secret=version, value=value, origins=origins, actor=actor)
    return secret


def seal_secret(*, secret: SealedValue, value: str, origins: Iterable[str], actor: Actor) -> None:
    """Origins are only ever set together with the value, so sending a secret somewhere new takes knowing it."""
    value = clean_secret_value(secret.name, value)
    secret.ciphertext = encrypt(value)
    secret.origins = sorted({origin_of(url) for url in origins})
    secret.full_clean()
    secret.save()
    record_event("secret.saved", actor=actor, subject=secret, origins=secret.origins)


def clean_secret_value(name: str, value: str) -> str:
    # Pasted and piped values often end in a space or a newline.
    value = value.strip()
    if not value or not value.isprintable():
        raise Refused("bad_secret", f"The secret {name} must be one line of text, and not empty.", field="value")
    if len(value) > MAX_SECRET_CHARACTERS:
        raise Refused("bad_secret", f"The secret {name} is over {MAX_SECRET_CHARACTERS:,} characters.", field="value")
    return value


@transaction.atomic
def delete_secret(*, secret: SealedValue, actor: Actor) -> None:
    record_event("secret.deleted", actor=actor, subject=secret)
    delete_unused(secret)


def open_secrets(names: list[str]) -> dict[str, OpenSecret]:
    found = _secrets.all([get_workspace_id()], among=names)
    return {secret.name: secret.open() for secret in found}
