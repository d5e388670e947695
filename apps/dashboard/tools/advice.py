from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from apps.dashboard.access import MemberRequest, workspace_view
from apps.tenants.models import Workspace
from apps.tools.editing.advice import advise
from apps.tools.kinds.api_call import ApiCallKind
from apps.tools.models import ToolCommand
from apps.tools.specs import Command

# No real command has this name.
TYPED = ""


@workspace_view()
@require_POST
def advise_on_description(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    """Judges a description as it is typed, beside the rest of its tool's commands and the workspace's functions."""
    tool, command = (request.GET.get(key, "").replace("\0", "") for key in ("tool", "command"))
    rows = ToolCommand.objects.filter(enabled=True)
    rivals = (rows.filter(tool__name=tool) | rows.filter(tool__kind=ApiCallKind.name)).exclude(
        tool__name=tool, name=command
    )
    commands = [Command(name, description) for name, description in rivals.values_list("name", "description")]
    typed = Command(
        TYPED, request.POST.get("description", ""), examples=tuple(request.POST.get("examples", "").split())
    )
    notes = advise([typed, *commands]).get(TYPED, []) if typed.description or command else []
    return render(request, "tools/advice.html", {"notes": notes})
