"""A new kind is its module and a line in the registry. This file is such a module."""

import pytest
from django import forms

from apps.tools.calling.results import Result
from apps.tools.definitions.compiling import compile_entry
from apps.tools.definitions.entries import no_files, refuse
from apps.tools.editing.forms.kinds import KindForm
from apps.tools.kinds import KINDS
from apps.tools.kinds.base import ToolKind
from apps.tools.models import Tool
from apps.tools.specs import Command, Compiled, ToolSpec
from tests.dashboard.tools.pages import Editor, read_saved
from tests.support.building import deploy, function_entry, make_agent, make_tool
from tests.support.model_server import calls, says

NEW, TAB = "/w/acme/tools/~new/", "/w/acme/tools/polly/phrase/"


class ParrotKind(ToolKind):
    name = "parrot"
    label = "Parrot"
    summary = "Always says the same."
    icon = "megaphone"
    form = f"{__name__}.ParrotForm"
    tab = "Phrase"

    def compile(self, entry, read_file):
        if (phrase := entry["parrot"]["phrase"]).isupper():
            raise refuse("parrot.phrase", "A parrot does not shout.")
        return Compiled(ToolSpec(entry["name"], self.name, commands=(Command("speak"),), options={"phrase": phrase}))

    def call(self, tool, command, arguments, context):
        return Result(outcome="done", value=tool.options["phrase"])


class ParrotForm(KindForm):
    phrase = forms.CharField()

    title = "New parrot"
    main_field = "phrase"

    def __init__(self, data, files, *, tool):
        super().__init__(data, files, tool=tool, phrase=tool.options.get("phrase"))

    def build(self):
        return compile_entry(self.write_entry("parrot", phrase=self.cleaned_data["phrase"]), no_files)


@pytest.fixture(autouse=True)
def register(monkeypatch):
    monkeypatch.setitem(KINDS, "parrot", ParrotKind())


@pytest.fixture
def polly(dashboard):
    Editor(dashboard, f"{NEW}parrot/").fill(name="polly", phrase="Hello").save()
    return Tool.unscoped.get()


def test_it_is_offered_under_new_tool(dashboard):
    page = dashboard.get(NEW).text
    assert f'href="{NEW}parrot/"' in page and "Always says the same." in page
    assert "New parrot" in dashboard.get(f"{NEW}parrot/").text


def test_its_form_makes_a_tool_that_an_agent_calls(polly, workspace, api, model_server):
    deploy(make_agent(workspace, polly))
    model_server.script(calls("speak"), says("It spoke."))
    assert [call["result"] for call in api.start().send("Speak")["calls"]] == ["Hello"]


def test_its_tab_edits_the_tool(polly, dashboard):
    assert "Parrot" in dashboard.get("/w/acme/tools/").text
    assert f'href="{TAB}"' in dashboard.get("/w/acme/tools/polly/", follow=True).text
    editor = Editor(dashboard, TAB)
    assert editor.values["phrase"] == "Hello"
    editor.fill(phrase="Goodbye").save()
    assert read_saved("polly").options == {"phrase": "Goodbye"}


def test_its_refusal_shows_beside_the_field(polly, dashboard):
    assert "does not shout" in Editor(dashboard, TAB).fill(phrase="HEY").press("save").error_beside("phrase")
    assert read_saved("polly").options == {"phrase": "Hello"}


def test_an_old_page_overwrites_nothing_unasked(polly, dashboard):
    old = Editor(dashboard, TAB)
    Editor(dashboard, TAB).fill(phrase="Goodbye").save()
    assert "Someone else changed polly" in old.fill(phrase="Hi").press("save").html
    assert read_saved("polly").options == {"phrase": "Goodbye"}


@pytest.mark.parametrize("path", ["polly/script/", "weather/phrase/", "~new/parrot/blue/", "~new/function/", "~new/x/"])
def test_a_form_that_the_kind_lacks_is_not_found(polly, dashboard, workspace, path):
    make_tool(workspace, function_entry("weather", "https://api.example/"))
    assert dashboard.get(f"/w/acme/tools/{path}").status_code == 404
