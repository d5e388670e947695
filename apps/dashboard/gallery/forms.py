"""Each form writes an entry of a tool file, so that it makes exactly the tool that the file would."""

from contextlib import suppress
from typing import Any

from django import forms
from msgspec.structs import replace

from apps.core.errors import Refused
from apps.core.formats.documents import decode_document
from apps.tenants.models import validate_name
from apps.tools.definitions.compiling import compile_entry
from apps.tools.definitions.entries import no_files
from apps.tools.editing.forms.credentials import CredentialRow, CredentialRows, describe_credential, list_saved_secrets
from apps.tools.editing.forms.fields import LinesField, RevisionField, SecretField, TextField
from apps.tools.editing.forms.refusals import show_refusal
from apps.tools.importing.reimport import keep_edits
from apps.tools.kinds.gptscript.kind import MAX_SCRIPT_BYTES
from apps.tools.kinds.integration.catalogue import Provider, SetupField
from apps.tools.kinds.mcp import McpKind
from apps.tools.kinds.system import OPERATIONS
from apps.tools.models import Tool
from apps.tools.specs import Command, Compiled, Credential, ToolSpec

SETUP_PREFIX = "setup-"
LIMIT_PREFIX = "limit-"


class ToolForm(forms.Form):
    name = forms.CharField(max_length=64, validators=[validate_name])
    description = TextField(rows=2, required=False, help_text="The model reads this to decide when to use it.")
    revision = RevisionField()

    # Where a refusal goes that names none of the form's fields.
    main_field = ""

    def __init__(self, data: Any, files: Any = None, *, tool: Tool, **initial: Any) -> None:
        self.tool = tool
        if tool.pk:
            initial |= {"name": tool.name, "description": tool.description, "revision": tool.revision}
        super().__init__(data, files, initial=initial, use_required_attribute=False)

    def show(self, refusal: Refused) -> None:
        field = next((name for name in (SETUP_PREFIX + refusal.field, refusal.field) if name in self.fields), None)
        field = "" if refusal.code == "edit_conflict" else field or self.main_field
        # A file needs the tool and the key at the start of a message. Beside its field, they are noise.
        message = refusal.message.removeprefix(f"{self.cleaned_data['name']}: ")
        place, _, rest = message.partition(": ")
        message = rest if field and refusal.field and place.endswith(f".{refusal.field}") else message
        show_refusal(self, self.tool, Refused(refusal.code, message), field)

    def write_entry(self, kind: str, **block: Any) -> dict[str, Any]:
        return {"name": self.cleaned_data["name"], "description": self.cleaned_data["description"], kind: block}


class IntegrationForm(ToolForm):
    method = forms.ChoiceField(label="Commands", required=False, help_text="A single command takes the tool's name.")
    base_url = forms.CharField(
        label="Endpoint URL", required=False, help_text="Only for a proxy, a test server or an edition that you host."
    )

    def __init__(self, data: Any, *, tool: Tool, provider_name: str, provider: Provider) -> None:
        super().__init__(data, tool=tool, name=provider_name)
        self.provider_name, self.provider = provider_name, provider
        choices = [("", "All of them"), *((name, f"Only {name}") for name in provider.commands)]
        self.fields["method"].choices = choices  # type: ignore[attr-defined]
        self.fields["description"].widget.attrs["placeholder"] = provider.description
        self.fields |= {SETUP_PREFIX + name: _make_field(field) for name, field in provider.setup.items()}
        for name, label in provider.limits.items():
            help_text = "Leave it empty to let the model choose."
            self.fields[LIMIT_PREFIX + name] = forms.CharField(label=label, required=False, help_text=help_text)
        self.order_fields(["name", *(name for name in self.fields if name.startswith((SETUP_PREFIX, LIMIT_PREFIX)))])

    def build(self) -> Compiled:
        typed = self.cleaned_data
        setup = {name: typed[SETUP_PREFIX + name] for name in self.provider.setup}
        block = {"provider": self.provider_name, "method": typed["method"], "base_url": typed["base_url"]}
        arguments = {name: typed[LIMIT_PREFIX + name] or None for name in self.provider.limits}
        return compile_entry(self.write_entry("integration", setup=setup, arguments=arguments, **block), no_files)


class SystemForm(ToolForm):
    operation = forms.ChoiceField(
        choices=[(key, operation.description) for key, operation in OPERATIONS.items()], widget=forms.RadioSelect
    )

    field_order = ["name", "operation"]

    def build(self) -> Compiled:
        resource, *between, operation = self.cleaned_data["operation"].split("/")
        entry = self.write_entry("system", resource=resource, subresource="".join(between), operation=operation)
        return compile_entry(entry, no_files)


class ScriptForm(ToolForm):
    script = TextField(rows=14, required=False, strip=False)
    file = forms.FileField(label="Or upload a .gpt file", required=False)
    allowed_hosts = LinesField(rows=2, required=False, help_text="Where sys.http tools may go, one host a line.")

    main_field = "script"

    def __init__(self, data: Any, files: Any, *, tool: Tool) -> None:
        super().__init__(data, files, tool=tool, script=tool.source, allowed_hosts=tool.options.get("allowed_hosts"))
        self.fields["script"].widget.attrs |= {"class": "font-mono", "spellcheck": "false", "wrap": "off"}

    def clean(self) -> None:
        if upload := self.cleaned_data.get("file"):
            if upload.size > MAX_SCRIPT_BYTES:
                raise forms.ValidationError({"file": f"The script is over the limit of {MAX_SCRIPT_BYTES:,} bytes."})
            # Shown in the box from here on, so that the line an error names can be mended there.
            self.data = self.data.copy()  # type: ignore[attr-defined]
            try:
                self.data["script"] = self.cleaned_data["script"] = decode_document(upload.read())
            except Refused as refusal:
                self.add_error("file", refusal.message)
        elif not self.cleaned_data.get("script", "x").strip():
            self.add_error("script", "Paste a script, or upload one.")

    def build(self) -> Compiled:
        """A saved script keeps the settings that an editor gave its commands."""
        typed = self.cleaned_data
        if not self.tool.pk:
            return self._compile(typed["script"], typed["allowed_hosts"])
        draft, imported = self.tool.read_draft(), tuple[Command, ...]()
        with suppress(Refused):
            old = self._compile(
                self.tool.source, draft.options.get("allowed_hosts", []), name=draft.name, description=""
            )
            # A description that came from the script goes on following it.
            typed["description"] = "" if typed["description"] == old.tool.description else typed["description"]
            imported = (replace(old.tool.commands[0], description=draft.description), *old.tool.commands[1:])
        fresh = self._compile(typed["script"], typed["allowed_hosts"])
        commands = keep_edits(imported=imported, draft=draft.commands if imported else (), fresh=fresh.tool.commands)
        return replace(fresh, tool=replace(fresh.tool, commands=commands, credentials=draft.credentials))

    def _compile(self, script: str, hosts: list[str], **head: str) -> Compiled:
        return compile_entry(self.write_entry("gptscript", content=script, allowed_hosts=hosts) | head, no_files)


class ServerCredentials(CredentialRows):
    def list_offers(self) -> dict[str, CredentialRow]:
        bearer = self.make_blank(**describe_credential(Credential("bearer")))
        return {"Add bearer token": bearer} | super().list_offers()


class ServerForm(ToolForm):
    url = forms.CharField(label="URL", help_text="Its Streamable HTTP endpoint, such as https://mcp.example.com/mcp.")

    field_order = ["name", "url"]
    main_field = "url"

    def __init__(self, data: Any, *, tool: Tool) -> None:
        self.draft = tool.read_draft() if tool.pk else ToolSpec("", McpKind.name)
        super().__init__(data, tool=tool, url=self.draft.base_url + self.draft.options.get("path", ""))
        self.credentials = ServerCredentials(data, self.draft.credentials, list_saved_secrets(self.draft))

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.credentials.is_valid()])

    def build(self) -> Compiled:
        """The server as typed, with the draft's commands. The server itself has not been asked yet."""
        typed = self.cleaned_data
        entry = self.write_entry("mcp", url=typed["url"], headers=self.draft.options.get("headers", {}))
        server = McpKind().compile(entry, no_files)
        credentials, values = self.credentials.read(typed["name"], server.tool.secret_names)
        tool = replace(server.tool, credentials=(*credentials, *server.tool.credentials), commands=self.draft.commands)
        return replace(server, tool=tool, secret_values=server.secret_values | values)

    def show(self, refusal: Refused) -> None:
        if not self.credentials.show(refusal):
            super().show(refusal)


def _make_field(field: SetupField) -> forms.CharField:
    if field.secret:
        return SecretField(label=field.label, help_text=field.help, required=True)
    # The compiler says which are needed: an endpoint URL can stand in for a site.
    return forms.CharField(
        label=field.label, help_text=field.help, required=False, widget=forms.TextInput({"placeholder": field.default})
    )
