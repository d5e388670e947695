"""Registered here because whether a secret can be deleted depends on the releases that send it."""

from typing import Any

from django import forms
from django.contrib import admin
from unfold.decorators import display

from apps.checks.live.secrets import delete_unused_secret, list_secret_uses
from apps.checks.live.uses import name_uses
from apps.tenants.admin.owned import OwnedAdmin
from apps.tenants.credentials.forms import SecretForm
from apps.tenants.credentials.secrets import seal_secret
from apps.tenants.models import Secret


class SecretRowForm(SecretForm, forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["origins"] = "\n".join(self.instance.origins)


@admin.register(Secret)
class SecretAdmin(OwnedAdmin):
    icon = "lock"
    form = SecretRowForm
    list_display = ("name", "workspace", "origins", "updated_at")
    search_fields = ("name",)
    fields = ("workspace", "name", "value", "origins", "uses")
    readonly_fields = ("uses",)
    autocomplete_fields = ("workspace",)
    fixed_fields = ("workspace", "name")

    @display(description="a change applies at once to")
    def uses(self, secret: Secret) -> str:
        return (secret.pk and name_uses(list_secret_uses(secret))) or "No release"

    def save(self, request: Any, form: Any, formsets: list[Any]) -> Secret:
        typed = form.cleaned_data
        seal_secret(secret=form.instance, value=typed["value"], origins=typed["origins"], actor=request.user)
        return form.instance

    def delete_model(self, request: Any, obj: Secret) -> None:
        delete_unused_secret(secret=obj, actor=request.user)
