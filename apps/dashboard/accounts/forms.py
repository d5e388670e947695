from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.forms import AddEmailForm, SignupForm
from allauth.account.models import EmailAddress
from allauth.core import context
from django import forms
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest

from apps.dashboard.accounts.adapters import TITLE_KEY, get_opened_invitation
from apps.tenants.models import User, is_local
from apps.tenants.people.addresses import find_holder, make_placeholder
from apps.tenants.people.invitations import accept_invitation
from apps.tenants.workspaces import create_workspace


class SignUpForm(SignupForm):
    """Makes an account that owns a new workspace or, after an invitation's link, joins that one."""

    title = forms.CharField(
        label="Workspace name", max_length=100, required=False, help_text="Your team or company. You can change it."
    )

    field_order = ["email", "password1", "title"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.invitation = get_opened_invitation(context.request)
        if self.invitation:
            del self.fields["title"]
            self.initial["email"] = self.invitation.email
            self.fields["email"].disabled = True

    def clean_email(self) -> str:
        """Another account's unconfirmed address is no bar, as long as a mail can settle whose it is."""
        email = get_adapter().clean_email(self.cleaned_data["email"].lower())
        if EmailAddress.objects.is_verified(email) or (not settings.SENDS_MAIL and find_holder(email)):
            raise get_adapter().validation_error("email_taken")
        return email

    @transaction.atomic
    def save(self, request: HttpRequest) -> User:
        email = self.cleaned_data["email"]
        is_contested = find_holder(email) is not None
        user = User(email=make_placeholder() if is_contested else email)
        # Without a public URL, `admits_strangers` lets nobody else in uninvited.
        user.has_signed_up_locally = is_local() and not self.invitation
        user.set_password(self.cleaned_data["password1"])
        user.save()
        EmailAddress.objects.create(user=user, email=email, primary=True)
        if not self.invitation:
            title = self.cleaned_data["title"] or email.partition("@")[0][:100]
            if is_contested or not is_local():
                request.session[TITLE_KEY] = title
            else:
                create_workspace(title=title, owner=user)
        elif not is_contested:
            accept_invitation(invitation=self.invitation, user=user)
        return user


class AddOwnEmailForm(AddEmailForm):
    def clean_email(self) -> str:
        email = super().clean_email()
        if EmailAddress.objects.is_verified(email):
            raise get_adapter().validation_error("email_taken")
        return email
