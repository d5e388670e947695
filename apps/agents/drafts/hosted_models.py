from apps.agents.models import Agent, Deployment
from apps.core.errors import Refused
from apps.inference.models import HostedModel
from apps.inference.servers.hosted import delete_hosted_model
from apps.tenants.audit import Actor


def delete_unused_model(*, hosted: HostedModel, actor: Actor) -> None:
    """Refused while a draft or a deployed release names it."""
    name = hosted.name
    users = set(Agent.objects.filter(model=name).values_list("name", flat=True))
    for deployment in Deployment.objects.select_related("agent", "release", "canary_release"):
        if any(release and release.spec.model == name for release in (deployment.release, deployment.canary_release)):
            users.add(str(deployment))
    if users:
        raise Refused("in_use", f"{name} is in use, so it cannot be deleted: {', '.join(sorted(users))}.", status=409)
    delete_hosted_model(hosted=hosted, actor=actor)
