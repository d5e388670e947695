"""Where Callboard's rules meet django-allauth."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.contrib import messages
from django.http import HttpRequest

from apps.core.secrets import encryption
from apps.tenants.models import Installation, Invitation, User
from apps.tenants.people.invitations import find_invitation

logger = logging.getLogger(__name__)

INVITATION_KEY = "invitation"


def get_opened_invitation(request: HttpRequest) -> Invitation | None:
    """The invitation whose link this browser opened last, while it is still good."""
    return find_invitation(request.session.get(INVITATION_KEY, ""))


class AccountAdapter(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return Installation.load().is_sign_up_open or get_opened_invitation(request) is not None

    def clean_email(self, email: str) -> str:
        return User._meta.get_field("email").clean(email, None)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        try:
            super().send_mail(template_prefix, email, context)
        except OSError as error:
            logger.error("The mail server at EMAIL_URL failed: %s", error)
            messages.error(self.request, f"The mail to {email} could not be sent. Tell the operator.")


class SingleSignOnAdapter(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        invitation = get_opened_invitation(request)
        return Installation.load().is_sign_up_open or bool(invitation and invitation.is_for(sociallogin.user.email))


class TwoFactorAdapter(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)
