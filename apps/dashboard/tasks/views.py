import msgspec
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from apps.agents.drafts.editing import find_agent
from apps.agents.releases.runtime import load_draft
from apps.agents.specs import TaskSpec
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.agents.items import find_position, put_item, remove_item
from apps.dashboard.tasks.editor import KINDS, Editor
from apps.tenants.models import Workspace


@workspace_view()
def index(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent = find_agent(name)
    if request.method == "POST":
        remove_item(request, agent, "tasks")
        messages.success(request, "Removed the task from the draft.")
        return redirect("dashboard:agent_tasks", workspace.name, name)
    return render(request, "tasks/list.html", {"agent": agent})


@workspace_view()
def edit(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent, error = find_agent(name), ""
    position, offers = find_position(request, agent.tasks), load_draft(agent).offers
    if request.POST:
        editor = Editor.posted(request.POST, offers)
    elif position is None:
        editor = Editor.showing(TaskSpec("", (), in_conversation=True), offers)
    else:
        editor = Editor.showing(msgspec.convert(agent.tasks[position], TaskSpec), offers)
    if "save" in request.POST:
        try:
            put_item(request, agent, "tasks", position, editor.read_task())
        except Refused as refusal:
            error = refusal.message
        else:
            messages.success(request, "Saved the task in the draft.")
            return redirect("dashboard:agent_tasks", workspace.name, name)
    revision = request.POST.get("revision", agent.revision)
    context = {"agent": agent, "editor": editor, "kinds": KINDS, "error": error, "revision": revision}
    return render(request, "tasks/edit.html", context)
