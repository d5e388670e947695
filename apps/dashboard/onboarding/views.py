from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from apps.agents.models import Agent
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.onboarding.checklist import link_to_preview
from apps.dashboard.onboarding.creating import create_agent_with, create_from_template, load_templates
from apps.dashboard.onboarding.forms import AgentWithToolForm, TemplateForm
from apps.dashboard.refusals import refusals_on
from apps.dashboard.tools.editing import find_tool
from apps.tenants.models import Role, Workspace


@workspace_view(Role.EDITOR)
def new_agent_with(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    tool, form = find_tool(workspace, name), AgentWithToolForm(request.POST or None, workspace)
    if form.is_valid():
        with refusals_on(form):
            agent = create_agent_with(tool=tool, agent=form.instance, actor=request.user)
            return _go_to_preview(request, agent)
    return render(request, "onboarding/new_agent.html", {"form": form, "tool": tool})


@workspace_view(Role.EDITOR, imports=True)
def use_template(request: MemberRequest, workspace: Workspace, slug: str) -> HttpResponse:
    if not (template := load_templates().get(slug)):
        raise Http404
    form = TemplateForm(request.POST or None, template)
    if form.is_valid():
        with refusals_on(form):
            agent = create_from_template(
                template=template, workspace=workspace, actor=request.user, **form.cleaned_data
            )
            return _go_to_preview(request, agent, template.question)
    return render(request, "onboarding/template.html", {"form": form, "template": template})


def _go_to_preview(request: MemberRequest, agent: Agent, question: str = "") -> HttpResponse:
    messages.success(request, f"Created {agent}. Try it in the preview, then publish it.")
    url = link_to_preview(agent, question)
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)
