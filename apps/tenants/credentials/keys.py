import secrets
from datetime import timedelta

from django.utils import timezone

from apps.core.database.statements import Select, update_row
from apps.tenants.audit import Actor, record_event
from apps.tenants.credentials.tokens import hash_token
from apps.tenants.models import ApiKey, Role, User, Workspace
from apps.tenants.workspaces import refuse_if_suspended

# Recording every use would add a write to every request.
LAST_USE_PRECISION = timedelta(minutes=5)

_keys = Select(ApiKey, by=("sha256",), related=("workspace",))


def create_api_key(*, workspace: Workspace, actor: Actor, name: str = "", role: str = Role.EDITOR) -> str:
    """Returns the key itself. Only its hash is stored, so it cannot be shown again."""
    token = "cb_" + secrets.token_urlsafe(32)
    maker = actor if isinstance(actor, User) else None
    key = workspace.apikey_set.create(name=name, role=role, maker=maker, prefix=token[:9], sha256=hash_token(token))
    record_event("key.created", actor=actor, subject=key, role=role)
    return token


def revoke_api_key(*, key: ApiKey, actor: Actor) -> None:
    if key.revoked_at:
        return
    key.revoked_at = timezone.now()
    key.save(update_fields=["revoked_at"])
    record_event("key.revoked", actor=actor, subject=key)


def detach_api_key(*, key: ApiKey, actor: Actor) -> None:
    """Makes it the workspace's own, like one from the command line, so that it outlasts its maker."""
    record_event("key.kept", actor=actor, subject=key, maker=str(key.maker or ""))
    key.maker = None
    key.save(update_fields=["maker"])


def authenticate_key(token: str) -> ApiKey | None:
    """None for a key that is unknown or revoked. A good key of a suspended workspace is refused, saying so."""
    if (key := _keys.first(hash_token(token))) is None or key.revoked_at:
        return None
    refuse_if_suspended(key.workspace)
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > LAST_USE_PRECISION:
        key.last_used_at = now
        update_row(key, ("last_used_at",))
    return key
