from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.forms import AddEmailForm, SignupForm
from allauth.account.utils import filter_users_by_email
from allauth.core import context
from django import forms
from django.db import transaction
from django.http import HttpRequest

from apps.dashboard.accounts.adapters import get_opened_invitation
from apps.tenants.models import User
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

    @transaction.atomic
    def save(self, request: HttpRequest) -> User:
        user = super().save(request)
        if self.invitation:
            accept_invitation(invitation=self.invitation, user=user)
        else:
            create_workspace(title=self.cleaned_data["title"] or user.email.partition("@")[0][:100], owner=user)
        return user


class AddOwnEmailForm(AddEmailForm):
    """django-allauth lets two accounts list one unverified address, but an address is what names a user here."""

    def clean_email(self) -> str:
        email = super().clean_email()
        if filter_users_by_email(email):
            raise get_adapter().validation_error("email_taken")
        return email
