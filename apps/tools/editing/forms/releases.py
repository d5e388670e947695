from django import forms

from apps.tools.editing.forms.fields import TextField


class PublishForm(forms.Form):
    note = TextField(required=False, rows=2, help_text="What changed, for whoever chooses a release later.")
