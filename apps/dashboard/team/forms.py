import re
from typing import Any

from django import forms

from apps.core.outbound import Failed, origin_of
from apps.tenants.models import Role, Secret, Workspace, validate_name

ROLE_HELP = "Viewers read. Editors also build and deploy. Owners also manage the team and the workspace."


class WorkspaceForm(forms.Form):
    title = forms.CharField(label="Workspace name", max_length=100)


class DeleteWorkspaceForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "off"}))

    def __init__(self, *args: Any, workspace: Workspace) -> None:
        super().__init__(*args)
        self.workspace = workspace
        self.fields["name"].label = f"Type {workspace.name} to confirm"

    def clean_name(self) -> None:
        if self.cleaned_data["name"] != self.workspace.name:
            raise forms.ValidationError("That is not this workspace's name, so nothing was deleted.")


class InvitationForm(forms.Form):
    email = forms.EmailField(max_length=254)
    role = forms.ChoiceField(choices=Role.choices, initial=Role.EDITOR, help_text=ROLE_HELP)


class ApiKeyForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Where it is used, such as “Shop back end”.")
    role = forms.ChoiceField(initial=Role.EDITOR, help_text="The key can do what a member with this role can.")

    def __init__(self, *args: Any, own_role: Role) -> None:
        super().__init__(*args)
        self.fields["role"].choices = [(role, role.label) for role in Role if own_role.includes(role)]  # type: ignore[attr-defined]


class SecretForm(forms.Form):
    value = forms.CharField(
        widget=forms.PasswordInput({"autocomplete": "new-password"}), help_text="Stored encrypted, and never shown."
    )
    origins = forms.CharField(
        label="May be sent to",
        widget=forms.Textarea({"rows": 2, "placeholder": "https://api.example.com"}),
        help_text="One address a line. Callboard sends the secret nowhere else.",
    )

    def clean_origins(self) -> list[str]:
        entries = re.findall(r"[^\s,;]+", self.cleaned_data["origins"])
        try:
            origins = [origin_of(entry if "://" in entry else f"https://{entry}") for entry in entries]
        except Failed as failure:
            raise forms.ValidationError(failure.message) from None
        if not origins or any("*" in origin for origin in origins):
            raise forms.ValidationError("Name each host in full, such as https://api.example.com.")
        return origins


class NewSecretForm(SecretForm):
    name = forms.CharField(validators=[validate_name], help_text="Tools refer to the secret by this name.")

    field_order = ["name"]

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if Secret.objects.filter(name=name).exists():
            raise forms.ValidationError(f"There is already a secret named {name}. Use Replace to change its value.")
        return name
