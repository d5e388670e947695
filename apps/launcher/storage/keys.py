"""Keeps a process from starting with other keys than the ones that its database was written with."""

from django.conf import settings

from apps.core.errors import Refused
from apps.tenants.credentials.encryption_keys import can_read_secrets
from config.keys import discard_new_keys


def check_keys() -> None:
    if not can_read_secrets():
        discard_new_keys()
        message = (
            "The database's secrets were encrypted with a key that is missing. Put the original keys.json back in "
            f"{settings.DATA_DIR}, or add its key to CALLBOARD_ENCRYPTION_KEYS. If it is lost for good, run "
            "`callboard key forget` and enter the secrets again."
        )
        raise Refused("unknown_encryption_key", message, status=500)
