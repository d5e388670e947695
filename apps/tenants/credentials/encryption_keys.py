"""What is done to every stored secret at once, when the encryption key changes or is lost."""

from collections.abc import Iterator
from typing import Any

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.db import transaction
from django.db.models import QuerySet

from apps.core.errors import Refused
from apps.core.fields import CiphertextField
from apps.core.secrets.encryption import LOST, decrypt, reencrypt

# From each end of a table. Every command checks, and some tables have millions of rows.
CHECKED_ROWS = 25


def rotate_encryption_key() -> int:
    """Encrypts every stored secret again with the first key, while the service runs. Returns how many."""
    count = 0
    for rows, column in _list_columns():
        for pk, old in _read_values(rows, column):
            # Matching on the old text leaves alone a value that was replaced in the meantime.
            count += rows.filter(pk=pk, **{column: old}).update(**{column: reencrypt(old)})
    return count + _rotate_authenticators()


def reencrypt_authenticator(data: dict[str, Any]) -> dict[str, Any]:
    return data | {name: reencrypt(ciphertext) for name, ciphertext in _find_ciphertexts(data).items()}


def can_read_secrets() -> bool:
    """Whether the keys in use open the oldest and the newest secrets of each kind."""
    values: list[str] = []
    for order in ("pk", "-pk"):
        for rows, column in _list_columns():
            values += rows.order_by(order).values_list(column, flat=True)[:CHECKED_ROWS]
        for data in Authenticator.objects.order_by(order).values_list("data", flat=True)[:CHECKED_ROWS]:
            values += _find_ciphertexts(data).values()
    return all(map(_is_readable, set(values) - {"", LOST}))


@transaction.atomic
def forget_unreadable_secrets() -> tuple[int, list[str]]:
    """Returns how many have to be entered again, and the people whose two-factor sign-in is now off."""
    count = 0
    for rows, column in _list_columns():
        for pk, value in _read_values(rows, column):
            count += 0 if _is_readable(value) else rows.filter(pk=pk).update(**{column: LOST})
    people = set()
    for authenticator in Authenticator.objects.select_related("user"):
        if not all(map(_is_readable, _find_ciphertexts(authenticator.data).values())):
            people.add(authenticator.user.email)
            authenticator.delete()
    return count, sorted(people)


def _list_columns() -> Iterator[tuple[QuerySet, str]]:
    """Of every workspace."""
    for model in apps.get_models():
        for field in model._meta.fields:
            if isinstance(field, CiphertextField):
                yield model._base_manager.all(), field.name


def _read_values(rows: QuerySet, column: str) -> list[tuple[Any, str]]:
    return list(rows.exclude(**{f"{column}__in": ("", LOST)}).values_list("pk", column))


def _find_ciphertexts(data: dict[str, Any]) -> dict[str, str]:
    """django-allauth keeps each two-factor secret inside a JSON column."""
    return {name: data[name] for name in data.keys() & {"secret", "seed"}}


def _is_readable(ciphertext: str) -> bool:
    try:
        decrypt(ciphertext)
    except Refused as refusal:
        if refusal.code != "unknown_encryption_key":
            raise
        return False
    return True


@transaction.atomic
def _rotate_authenticators() -> int:
    authenticators = Authenticator.objects.select_for_update()
    for authenticator in authenticators:
        authenticator.data = reencrypt_authenticator(authenticator.data)
    return Authenticator.objects.bulk_update(authenticators, ["data"], batch_size=500)
