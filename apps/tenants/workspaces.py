from django.db import transaction
from django.utils.crypto import get_random_string
from django.utils.text import slugify

from apps.core.errors import Refused
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import ApiKey, Membership, Role, User, Workspace


@transaction.atomic
def create_workspace(*, title: str, owner: User) -> Workspace:
    name = slugify(title)[:50] or "workspace"
    if Workspace.objects.filter(name=name).exists():
        name += "-" + get_random_string(6).lower()
    workspace = Workspace.objects.create(name=name, title=title)
    workspace.memberships.create(user=owner, role=Role.OWNER)
    record_event("workspace.created", actor=owner, subject=workspace)
    return workspace


def find_workspace(name: str) -> Workspace:
    try:
        return Workspace.objects.get(name=name)
    except Workspace.DoesNotExist:
        message = f"There is no workspace named {name}. `callboard apply FILE` creates one."
        raise Refused("unknown_workspace", message, status=404) from None


def has_role(actor: Actor, workspace_id: int, role: Role) -> bool:
    """Whoever has the server's command line, or is an operator, has every role."""
    if isinstance(actor, ApiKey):
        return actor.workspace_id == workspace_id and Role(actor.role).includes(role)
    if actor is None or actor.is_superuser:
        return True
    membership = Membership.objects.filter(workspace_id=workspace_id, user=actor).first()
    return membership is not None and Role(membership.role).includes(role)
