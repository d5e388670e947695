"""The form for a hosted model, which the dashboard and Django admin share."""

from typing import Any

from django import forms

from apps.core.forms import Merging
from apps.inference.models import HostedModel


class HostedModelForm(Merging, forms.ModelForm):
    key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
        help_text="Stored encrypted, sent only to this host, and never shown again.",
    )

    class Meta:
        model = HostedModel
        fields = ["name", "base_url", "model_id", "protocol"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Releases name the model, and cannot be changed to follow it.
        self.fields["name"].disabled = self.instance.pk is not None
        if self.instance.secret_id:
            self.fields["key"].widget.attrs["placeholder"] = "Saved. Type a new key to replace it."

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if HostedModel.objects.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(f"There is already a model named {name}.")
        return name
