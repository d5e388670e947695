from itertools import zip_longest

import msgspec
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.agents.drafts.editing import find_agent
from apps.agents.releases.offers import list_offers
from apps.checks.editing import delete_check, find_check, read_check, record_check, save_check
from apps.checks.gate import gate_statuses
from apps.checks.models import Check, Status
from apps.checks.runs import find_run, hash_draft, list_runs, queue_run
from apps.core.database.versions import DRAFT
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.checks.forms import Editor
from apps.dashboard.paging import paginate
from apps.dashboard.refusals import refusals_on
from apps.tenants.models import Workspace

RELEASES_OFFERED = 20


@workspace_view()
def index(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent = find_agent(name)
    [status] = gate_statuses(agent.pk, [hash_draft(agent)]).values()
    verdicts = dict.fromkeys(status.passed, Status.PASSED) | dict.fromkeys(status.failing, Status.FAILED)
    context = {
        "agent": agent,
        "checks": [(check.pk, check.read_spec(), verdicts.get(check.name)) for check in agent.checks.all()],
        "numbers": agent.releases.values_list("number", flat=True)[:RELEASES_OFFERED],
        "page": paginate(request, list_runs(agent), size=10),
    }
    return render(request, "checks/list.html", context)


@workspace_view()
def edit(request: MemberRequest, workspace: Workspace, name: str, check_id: int | None = None) -> HttpResponse:
    agent = find_agent(name)
    check = Check(agent=agent) if check_id is None else find_check(agent, check_id)
    if request.method == "POST":
        editor = Editor.posted(request.POST)
        if editor.is_valid():
            with refusals_on(editor.form):
                save_check(check=check, spec=read_check(editor.read()), actor=request.user)
                messages.success(request, "Saved the check.")
                return redirect("dashboard:agent_checks", workspace.name, agent.name)
    elif check.pk:
        editor = Editor.showing(msgspec.to_builtins(check.read_spec()))
    elif "session" in request.GET:
        editor = Editor.showing(msgspec.to_builtins(record_check(agent, request.GET["session"])))
    else:
        editor = Editor.showing({})
    context = {"agent": agent, "check": check, "editor": editor, "commands": list(list_offers(agent.read_draft()))}
    return render(request, "checks/edit.html", context)


@workspace_view()
@require_POST
def delete(request: MemberRequest, workspace: Workspace, name: str, check_id: int) -> HttpResponse:
    delete_check(check=find_check(find_agent(name), check_id), actor=request.user)
    messages.success(request, "Deleted the check.")
    return redirect("dashboard:agent_checks", workspace.name, name)


@workspace_view()
@require_POST
def start_run(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    agent = find_agent(name)
    names = [find_check(agent, check_id).name for check_id in request.POST.getlist("check")]
    run = queue_run(agent=agent, version=request.POST.get("version", DRAFT), actor=request.user, names=names)
    return redirect("dashboard:check_run", workspace.name, name, run.pk)


@workspace_view()
def show_run(request: MemberRequest, workspace: Workspace, name: str, run_id: int) -> HttpResponse:
    agent = find_agent(name)
    run = find_run(agent, run_id)
    ids = dict(agent.checks.values_list("name", "pk"))
    results = [(r, ids.get(r.name), list(zip_longest(r.read_spec().turns, r.actual))) for r in run.results.all()]
    template = "checks/progress.html" if request.htmx else "checks/run.html"
    return render(request, template, {"agent": agent, "run": run, "results": results})
