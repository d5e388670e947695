from typing import Any
from uuid import UUID

from django import forms

from apps.core.forms import Merging
from apps.knowledge.models import Audience, Kind, Source
from apps.knowledge.reading.content import MAX_FILE_BYTES
from apps.tools.editing.forms.fields import FilesField, TextField

AUDIENCE = "Who may get answers from it"


class SiteForm(forms.Form):
    site = forms.CharField(
        label="Address",
        help_text="Such as https://help.example.com/, or a sitemap's. Only pages under it are read.",
    )
    audience = forms.ChoiceField(
        label=AUDIENCE,
        required=False,
        choices=[("", "Anyone, unless its address is private"), *Audience.choices],
    )


class FilesForm(forms.Form):
    uploads = FilesField(
        label="Files",
        help_text="Markdown, HTML, text, PDF, DOCX, or a CSV with the columns question and answer. "
        f"Up to {MAX_FILE_BYTES // 2**20} MB each.",
    )
    name = forms.CharField(label="Source", initial="Uploads", help_text="A new name, or that of earlier uploads.")
    audience = forms.ChoiceField(label=AUDIENCE, choices=Audience.choices)


class SourceForm(Merging, forms.ModelForm):
    audience = forms.ChoiceField(label=AUDIENCE, choices=Audience.choices)

    class Meta:
        model = Source
        fields = ["audience", "refresh_hours"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.kind != Kind.SITE:
            del self.fields["refresh_hours"]


class AnswerForm(forms.Form):
    question = forms.CharField(max_length=200)
    answer = TextField(rows=3)
    calls = forms.CharField(required=False, widget=forms.HiddenInput)

    def clean_calls(self) -> list[UUID]:
        try:
            return [UUID(each) for each in self.cleaned_data["calls"].split()]
        except ValueError:
            raise forms.ValidationError("Open Insight again, and answer there.") from None
