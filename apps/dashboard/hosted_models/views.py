"""Models at a provider of the workspace's own choosing."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from apps.agents.models import Agent, Deployment
from apps.core.errors import Refused
from apps.dashboard.access import MemberRequest, workspace_view
from apps.dashboard.refusals import refusals_on
from apps.inference import hosted as hosting
from apps.inference.models import HostedModel
from apps.inference.status import model_status
from apps.tenants.models import Role, Workspace


class HostedModelForm(forms.ModelForm):
    key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
        help_text="Stored encrypted, sent only to this host, and never shown again.",
    )

    class Meta:
        model = HostedModel
        fields = ["name", "base_url", "model_id", "protocol"]

    def __init__(self, data: QueryDict | None, instance: HostedModel) -> None:
        super().__init__(data, instance=instance)
        # Releases name the model, and cannot be changed to follow it.
        self.fields["name"].disabled = instance.pk is not None
        if instance.secret_id:
            self.fields["key"].widget.attrs["placeholder"] = "Saved. Type a new key to replace it."

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if HostedModel.objects.filter(name=name).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError(f"There is already a model named {name}.")
        return name


@workspace_view()
def index(request: MemberRequest, workspace: Workspace) -> HttpResponse:
    context = {"models": HostedModel.objects.all(), "status": model_status()}
    return render(request, "hosted_models/list.html", context)


@workspace_view(Role.EDITOR)
def edit(request: MemberRequest, workspace: Workspace, name: str = "") -> HttpResponse:
    hosted = get_object_or_404(HostedModel.objects, name=name) if name else HostedModel(workspace=workspace)
    form = HostedModelForm(request.POST or None, hosted)
    verdict = ""
    if form.is_valid():
        with refusals_on(form):
            if "test" in request.POST:
                verdict = hosting.test_connection(hosted, form.cleaned_data["key"])
            else:
                hosting.save_hosted_model(hosted=hosted, key=form.cleaned_data["key"], actor=request.user)
                messages.success(request, f"Saved {hosted}. Choose it as the model in an agent's draft.")
                return HttpResponseClientRedirect(reverse("dashboard:models", args=[workspace.name]))
    return render(request, "hosted_models/edit.html", {"form": form, "name": name, "verdict": verdict})


@workspace_view()
@require_POST
def delete(request: MemberRequest, workspace: Workspace, name: str) -> HttpResponse:
    hosted = get_object_or_404(HostedModel.objects, name=name)
    users = set(Agent.objects.filter(model=name).values_list("name", flat=True))
    for deployment in Deployment.objects.select_related("agent", "release", "canary_release"):
        if any(release and release.spec.model == name for release in (deployment.release, deployment.canary_release)):
            users.add(str(deployment))
    if users:
        raise Refused("in_use", f"{name} is in use, so it cannot be deleted: {', '.join(sorted(users))}.", status=409)
    hosting.delete_hosted_model(hosted=hosted, actor=request.user)
    messages.success(request, f"Deleted {name}.")
    return redirect("dashboard:models", workspace.name)
