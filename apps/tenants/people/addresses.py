"""Whose an email address is. Anyone can type one, so until it is confirmed it belongs to nobody."""

from allauth.account.models import EmailAddress
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Lower
from django.utils.crypto import get_random_string

from apps.core.errors import Refused
from apps.tenants.audit import Actor, record_event
from apps.tenants.models import User, is_local

PLACEHOLDER_DOMAIN = "@unconfirmed.invalid"


def make_placeholder() -> str:
    """Names an account while another one has the address that it gave."""
    return get_random_string(12).lower() + PLACEHOLDER_DOMAIN


def find_holder(email: str) -> User | None:
    """The account that has confirmed the address, or else the one that is named by it."""
    confirmed = User.objects.filter(emailaddress__email=email.lower(), emailaddress__verified=True)
    return confirmed.first() or User.objects.filter(email__iexact=email).first()


def is_confirmed(column: str) -> Exists:
    """`User.is_confirmed` for a list, given the path to the user's email."""
    return Exists(
        EmailAddress.objects.filter(email=Lower(OuterRef(column)), user__email=OuterRef(column), verified=True)
    )


def signs_in_with(user: User, email: str) -> bool:
    """An address that was added later opens the account only once it is confirmed."""
    added = EmailAddress.objects.filter(user=user, email=email.lower(), verified=False, primary=False)
    return user.email.lower() == email.lower() or not added.exists()


def refuse_if_unconfirmed(user: User, *, field: str = "") -> None:
    """Before the operator gives a role to whoever is behind an address."""
    if not user.is_confirmed:
        message = (
            f"The account {user.email} has not confirmed its address, so it could be anyone's. If you know who made "
            f"it, choose Confirm address on its admin page, or run `callboard user confirm {user.email}`."
        )
        raise Refused("unconfirmed_address", message, field=field, status=409)


def refuse_unless_known(user: User) -> None:
    """Before the command line makes an owner. Whoever signed up at this machine is taken for the one who runs it."""
    if not (is_local() and user.has_signed_up_locally):
        refuse_if_unconfirmed(user)


def distrust_local_sign_ups() -> None:
    """Once a server is public, also a command that is run without its settings takes nobody for its operator."""
    if not is_local():
        User.objects.filter(has_signed_up_locally=True).update(has_signed_up_locally=False)


def drop_additions(email: str) -> None:
    """Takes the address off the accounts that have merely added it."""
    added = EmailAddress.objects.filter(email=email.lower(), verified=False)
    added.exclude(user__email__iexact=email).delete()


@transaction.atomic
def confirm_address(*, user: User, email: str, actor: Actor) -> None:
    """Other accounts lose it. It becomes the user's name, unless they have a confirmed one."""
    email, is_named = email.lower(), user.is_confirmed
    others = EmailAddress.objects.filter(email=email).exclude(user=user)
    if others.filter(verified=True).exists():
        raise Refused("email_taken", f"Another account has confirmed {email}.", field="email", status=409)
    others.delete()
    for other in User.objects.filter(email__iexact=email).exclude(pk=user.pk):
        confirmed = EmailAddress.objects.get_verified(other)
        _rename(other, confirmed.email if confirmed else make_placeholder(), actor)
    EmailAddress.objects.update_or_create(user=user, email=email, defaults={"verified": True})
    if not is_named:
        _rename(user, email, actor)


@transaction.atomic
def change_address(*, user: User, email: str, actor: Actor) -> None:
    """The operator's, who vouches for the new one. The old one no longer opens the account."""
    EmailAddress.objects.filter(user=user, email=user.email.lower()).delete()
    confirm_address(user=user, email=email, actor=actor)


def _rename(user: User, email: str, actor: Actor) -> None:
    former, user.email = user.email, email
    user.save(update_fields=["email"])
    addresses = EmailAddress.objects.filter(user=user)
    addresses.filter(email__endswith=PLACEHOLDER_DOMAIN).delete()
    addresses.update(primary=False)
    addresses.filter(email=email).update(primary=True)
    record_change_of_address(user, former, actor)


def record_change_of_address(user: User, former: str, actor: Actor) -> None:
    """So that a workspace's owners can tell who the earlier name in their audit log was."""
    for member in user.memberships.select_related("workspace") if former != user.email else ():
        record_event("member.address_changed", actor=actor, subject=member.workspace, member=user.email, former=former)
