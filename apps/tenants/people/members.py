from django.db import transaction

from apps.core.database.saving import save_valid
from apps.core.errors import Refused
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import Membership, Role, User, Workspace


@transaction.atomic
def add_member(*, member: Membership, actor: Actor) -> None:
    """With no invitation, which only an operator can do."""
    save_valid(member)
    record_event("member.added", actor=actor, subject=member.workspace, member=member.user.email, role=member.role)


@transaction.atomic
def change_role(*, member: Membership, role: Role, actor: Actor) -> None:
    if role != Role.OWNER:
        _end_ownership(member)
    member.role = role
    member.save(update_fields=["role"])
    record_event("member.role_changed", actor=actor, subject=member.workspace, member=member.user.email, role=role)


@transaction.atomic
def make_owner(*, workspace: Workspace, user: User, actor: Actor) -> None:
    """Whether or not they are a member yet."""
    member, _ = workspace.memberships.get_or_create(user=user, defaults={"role": Role.OWNER})
    change_role(member=member, role=Role.OWNER, actor=actor)


@transaction.atomic
def remove_member(*, member: Membership, actor: Actor) -> None:
    _end_ownership(member)
    member.delete()
    record_event("member.removed", actor=actor, subject=member.workspace, member=member.user.email)


def _end_ownership(member: Membership) -> None:
    # Without the lock, two owners stepping down at once would each count on the other.
    workspace = Workspace.objects.select_for_update().get(pk=member.workspace_id)
    if list(workspace.memberships.filter(role=Role.OWNER)) == [member]:
        raise Refused("last_owner", f"{member.user} is the only owner. Make someone else an owner first.", status=409)
    # They have seen these links, and could come back in by one.
    workspace.invitation_set.filter(invited_by=member.user_id).delete()
