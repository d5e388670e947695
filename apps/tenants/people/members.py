from collections.abc import Iterable

from django.db import transaction
from django.template.defaultfilters import pluralize

from apps.core.database.saving import save_valid
from apps.core.errors import Refused
from apps.tenants.audit import Actor, record_event
from apps.tenants.credentials.keys import revoke_api_key
from apps.tenants.models import ApiKey, Membership, Role, User, Workspace
from apps.tenants.people.addresses import refuse_if_unconfirmed, refuse_unless_known


@transaction.atomic
def add_member(*, member: Membership, actor: Actor) -> None:
    """With no invitation, which only an operator can do."""
    refuse_if_unconfirmed(member.user, field="user")
    save_valid(member)
    record_event("member.added", actor=actor, subject=member.workspace, member=member.user.email, role=member.role)


@transaction.atomic
def change_role(*, member: Membership, role: Role, actor: Actor, keep_keys: bool = False) -> list[ApiKey]:
    """Revokes the keys they made that can do more than the new role. Returns those."""
    if role != Role.OWNER:
        _end_ownership(member)
    member.role = role
    member.save(update_fields=["role"])
    record_event("member.role_changed", actor=actor, subject=member.workspace, member=member.user.email, role=role)
    return _end_keys(member, [each for each in Role if not Role(role).includes(each)], actor, keep_keys)


@transaction.atomic
def make_owner(*, workspace: Workspace, user: User, actor: Actor) -> None:
    """Whether or not they are a member yet."""
    refuse_unless_known(user)
    member, _ = workspace.memberships.get_or_create(user=user, defaults={"role": Role.OWNER})
    change_role(member=member, role=Role.OWNER, actor=actor)


@transaction.atomic
def remove_member(*, member: Membership, actor: Actor, keep_keys: bool = False) -> list[ApiKey]:
    """Revokes the keys they made. Returns those."""
    _end_ownership(member)
    member.delete()
    record_event("member.removed", actor=actor, subject=member.workspace, member=member.user.email)
    return _end_keys(member, list(Role), actor, keep_keys)


@transaction.atomic
def end_access(*, user: User, actor: Actor) -> None:
    """Of someone who may no longer sign in, but still knows their keys and their invitations' links."""
    for member in user.memberships.select_related("workspace"):
        member.workspace.invitation_set.filter(invited_by=user).delete()
        _end_keys(member, list(Role), actor, keep_keys=False)


def name_keys(keys: Iterable[ApiKey]) -> str:
    return "; ".join(key.describe_use() for key in keys)


def tell_revoked(keys: list[ApiKey]) -> str:
    return f"Revoked {len(keys)} API key{pluralize(keys)}: {name_keys(keys)}." if keys else ""


def _end_keys(member: Membership, roles: list[Role], actor: Actor, keep_keys: bool) -> list[ApiKey]:
    keys = member.workspace.apikey_set.filter(maker=member.user_id, role__in=roles, revoked_at=None)
    for key in keys:
        if keep_keys:
            record_event("key.kept", actor=actor, subject=key, maker=member.user.email)
        else:
            revoke_api_key(key=key, actor=actor)
    return [] if keep_keys else list(keys)


def _end_ownership(member: Membership) -> None:
    # Without the lock, two owners stepping down at once would each count on the other.
    workspace = Workspace.objects.select_for_update().get(pk=member.workspace_id)
    if list(workspace.memberships.filter(role=Role.OWNER)) == [member]:
        raise Refused("last_owner", f"{member.user} is the only owner. Make someone else an owner first.", status=409)
    # They have seen these links, and could come back in by one.
    workspace.invitation_set.filter(invited_by=member.user_id).delete()
