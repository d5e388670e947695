import logging

from django.db import transaction
from django.utils.crypto import get_random_string
from django.utils.text import slugify

from apps.core.database.saving import delete_unused
from apps.core.errors import Refused
from apps.tenants.audit import Actor, name_actor, record_event
from apps.tenants.models import ApiKey, Membership, Role, User, Workspace

logger = logging.getLogger(__name__)


@transaction.atomic
def create_workspace(*, title: str, owner: User) -> Workspace:
    name = slugify(title)[:50] or "workspace"
    workspace, is_new = Workspace.objects.get_or_create(name=name, defaults={"title": title})
    if not is_new:
        workspace = Workspace.objects.create(name=f"{name}-{get_random_string(6).lower()}", title=title)
    workspace.memberships.create(user=owner, role=Role.OWNER)
    record_event("workspace.created", actor=owner, subject=workspace)
    return workspace


@transaction.atomic
def retitle_workspace(*, workspace: Workspace, title: str, actor: Actor) -> None:
    former, workspace.title = workspace.title, title
    workspace.save(update_fields=["title"])
    record_event("workspace.retitled", actor=actor, subject=workspace, former=former)


def delete_workspace(*, workspace: Workspace, actor: Actor) -> None:
    delete_unused(workspace)
    # Its audit log went with it, so the server's log is the record.
    logger.warning("Workspace %s was deleted by %s.", workspace.name, name_actor(actor))


def refuse_if_suspended(workspace: Workspace) -> None:
    if workspace.is_suspended:
        message = "This workspace is suspended. Its data is kept; ask the operator to restore it."
        raise Refused("workspace_suspended", message, status=403)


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


@transaction.atomic
def set_limits(*, workspace: Workspace, actor: Actor, **limits: int | None) -> None:
    Workspace.objects.filter(pk=workspace.pk).update(**limits)
    record_event("workspace.limits_set", actor=actor, subject=workspace, **limits)
