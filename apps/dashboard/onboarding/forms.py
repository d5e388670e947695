import re
from typing import Any

from django import forms

from apps.agents.drafts.forms import NewAgentForm
from apps.agents.models import Agent
from apps.dashboard.onboarding.creating import AgentTemplate, name_agent
from apps.tenants.models import Workspace
from apps.tools.editing.forms.fields import SecretField

# {id}, and how Postman and Express write it.
PLACEHOLDER = re.compile(r"\{\{? ?[\w.-]+ ?\}\}?|(?<=/):\w+")


class AgentWithToolForm(NewAgentForm):
    def __init__(self, data: Any, workspace: Workspace) -> None:
        initial = {
            "name": name_agent("assistant"),
            "instructions": f"You help the customers of {workspace}. Answer briefly.",
        }
        super().__init__(data, instance=Agent(workspace=workspace), initial=initial)


class TemplateForm(forms.Form):
    url = forms.CharField(label="Endpoint URL", max_length=2_000)
    token = SecretField(
        label="Bearer token, if it takes one",
        help_text="Stored encrypted, never shown again, and sent only to this host.",
    )

    def __init__(self, data: Any, template: AgentTemplate) -> None:
        super().__init__(data, initial={"url": template.url})
        self.argument = template.url_argument
        self.fields["url"].help_text = template.url_help
        self.fields["url"].widget.attrs.update(placeholder=template.url_example, inputmode="url", autofocus=True)

    def clean_url(self) -> str:
        """A URL with a sample value in the argument's place would give every visitor the same answer."""
        if not self.argument:
            return self.cleaned_data["url"]
        url, places = PLACEHOLDER.subn(f"{{{self.argument}}}", self.cleaned_data["url"])
        if places != 1:
            raise forms.ValidationError(f"Write {{{self.argument}}} once in the URL, and no other placeholder.")
        return url

    def clean_token(self) -> str:
        return re.sub(r"(?i)^bearer\s+", "", self.cleaned_data["token"])
