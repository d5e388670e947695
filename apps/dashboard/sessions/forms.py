from typing import Any

from django import forms

from apps.agents.models import Agent
from apps.sessions.models import Channel
from apps.sessions.reports.searching import OUTCOMES, Search


class SearchForm(forms.Form):
    text = forms.CharField(
        label="Search",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Words, a visitor's id or a session's id"}),
    )
    agent = forms.ModelChoiceField(Agent.objects.none(), required=False, to_field_name="name", empty_label="Any")
    release = forms.RegexField(
        r"(?i)\A([0-9]{1,9}|draft)\Z",
        required=False,
        strip=True,
        error_messages={"invalid": "Give a release's number, or draft."},
        widget=forms.TextInput({"placeholder": "Number or draft"}),
    )
    command = forms.CharField(required=False, max_length=64, widget=forms.TextInput({"placeholder": "Any"}))
    outcome = forms.ChoiceField(
        required=False, choices=[("", "Any"), *((name, name.replace("_", " ").capitalize()) for name in OUTCOMES)]
    )
    feedback = forms.ChoiceField(required=False, choices=[("", "Any"), ("up", "Thumbs up"), ("down", "Thumbs down")])
    channel = forms.ChoiceField(required=False, choices=[("", "All but checks"), *Channel.choices])
    since = forms.DateField(label="From (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To (UTC)", required=False, widget=forms.DateInput({"type": "date"}))
    before = forms.DateTimeField(required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields["agent"].queryset = Agent.objects.only("name")  # type: ignore[attr-defined]

    def read_search(self) -> Search:
        values = dict(self.cleaned_data)
        agent, release = values.pop("agent"), values.pop("release").lower()
        return Search(agent_id=agent and agent.pk, release=release, **values)
