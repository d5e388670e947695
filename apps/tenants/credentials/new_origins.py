"""Keeps a value from going to a host that someone else has added for it.

An editor cannot read a secret, but can save a made-up value for one more host and wait for the real one to be entered.
"""

from collections.abc import Iterable

from django.db.models import Q

from apps.core.errors import Refused
from apps.core.secrets.versions import strip_version
from apps.tenants.audit import Actor, name_actor
from apps.tenants.models import AuditEvent

UNDER_SECRETS = "Replace it under Secrets, where you can agree to that host or take it out."


def list_new_origins(name: str, origins: Iterable[str], actor: Actor) -> list[str]:
    """Those that neither the secret's first value nor any of this actor's was saved for."""
    name = strip_version(name)
    saves = AuditEvent.objects.filter(Q(subject=name) | Q(subject__startswith=f"{name}--"), action="secret.saved")
    if not (first := saves.last()):
        return []
    own = saves.filter(actor=name_actor(actor))
    return sorted(set(origins).difference(*(event.details.get("origins", ()) for event in (first, *own))))


def refuse_new_origins(name: str, origins: Iterable[str], actor: Actor, advice: str, field: str) -> None:
    if new := list_new_origins(name, origins, actor):
        message = f"The value of {strip_version(name)} would also go to {', '.join(new)}, which someone else added."
        raise Refused("new_origin", f"{message} {advice}", field=field, secret=name, origins=new, status=409)
