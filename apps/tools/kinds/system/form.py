from django import forms

from apps.tools.definitions.compiling import compile_entry
from apps.tools.definitions.entries import no_files
from apps.tools.editing.forms.kinds import KindForm
from apps.tools.kinds.system import OPERATIONS
from apps.tools.specs import Compiled


class SystemForm(KindForm):
    operation = forms.ChoiceField(
        choices=[(key, operation.description) for key, operation in OPERATIONS.items()], widget=forms.RadioSelect
    )

    title = "New system tool"
    introduction = "Callboard runs it itself, on the current visitor, conversation and agent."
    page = "tools/kinds/system.html"
    field_order = ["name", "operation"]

    def build(self) -> Compiled:
        resource, *between, operation = self.cleaned_data["operation"].split("/")
        entry = self.write_entry("system", resource=resource, subresource="".join(between), operation=operation)
        return compile_entry(entry, no_files)
