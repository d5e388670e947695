import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from apps.core.prepared import Prepared
from apps.tenants.audit import Actor, record_event
from apps.tenants.credentials.tokens import hash_token
from apps.tenants.models import ApiKey, Role, Workspace
from apps.tenants.workspaces import refuse_if_suspended

# Recording every use would add a write to every request.
LAST_USE_PRECISION = timedelta(minutes=5)


def create_api_key(*, workspace: Workspace, actor: Actor, name: str = "", role: str = Role.EDITOR) -> str:
    """Returns the key itself. Only its hash is stored, so it cannot be shown again."""
    token = "cb_" + secrets.token_urlsafe(32)
    key = workspace.apikey_set.create(name=name, role=role, prefix=token[:9], sha256=hash_token(token))
    record_event("key.created", actor=actor, subject=key, role=role)
    return token


def revoke_api_key(*, key: ApiKey, actor: Actor) -> None:
    if key.revoked_at:
        return
    key.revoked_at = timezone.now()
    key.save(update_fields=["revoked_at"])
    record_event("key.revoked", actor=actor, subject=key)


def authenticate_key(token: str) -> ApiKey | None:
    """None for a key that is unknown or revoked. A good key of a suspended workspace is refused, saying so."""
    if (key := _live_keys.first(hash_token(token))) is None:
        return None
    refuse_if_suspended(key.workspace)
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > LAST_USE_PRECISION:
        ApiKey.unscoped.filter(pk=key.pk).update(last_used_at=now)
    return key


@Prepared
def _live_keys(sha256: str) -> QuerySet[ApiKey]:
    return ApiKey.unscoped.select_related("workspace").filter(sha256=sha256, revoked_at=None).order_by()
