import hashlib
import secrets
from datetime import timedelta

from django.utils import timezone

from apps.tenants.audit import Actor, record_event
from apps.tenants.models import ApiKey, Role, Workspace

# Recording every use would add a write to every request.
LAST_USE_PRECISION = timedelta(minutes=5)


def create_api_key(*, workspace: Workspace, actor: Actor, name: str = "", role: str = Role.EDITOR) -> str:
    """Returns the key itself. Only its hash is stored, so it cannot be shown again."""
    token = "cb_" + secrets.token_urlsafe(32)
    key = ApiKey.unscoped.create(workspace=workspace, name=name, role=role, prefix=token[:9], sha256=_hash(token))
    record_event("key.created", actor=actor, subject=key, role=role)
    return token


def revoke_api_key(*, key: ApiKey, actor: Actor) -> None:
    key.revoked_at = timezone.now()
    key.save(update_fields=["revoked_at"])
    record_event("key.revoked", actor=actor, subject=key)


def authenticate_key(token: str) -> ApiKey | None:
    try:
        key = ApiKey.unscoped.select_related("workspace").get(sha256=_hash(token), revoked_at=None)
    except ApiKey.DoesNotExist:
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > LAST_USE_PRECISION:
        ApiKey.unscoped.filter(pk=key.pk).update(last_used_at=now)
    return key


def _hash(token: str) -> str:
    # A key has 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
