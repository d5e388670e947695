"""Where a widget may be used from: the listed sites, its link while that is on, and the Embed tab's preview."""

from datetime import timedelta

from django.core.signing import BadSignature, TimestampSigner

from apps.agents.models import Embed
from apps.core.errors import Refused
from apps.tenants.models import Membership

PREVIEW_LIFE = timedelta(hours=12)


def sign_preview(embed: Embed, member: Membership) -> str:
    """The preview and the link are pages of one origin, so the preview needs more than that to be told apart."""
    return _make_signer(embed).sign(str(member.pk))


def check_own_page(embed: Embed, preview: str) -> None:
    """For a request that comes from one of Callboard's own pages."""
    if embed.has_link:
        return
    if not preview:
        raise Refused("link_off", "This chat is no longer available.", status=403)
    try:
        member_id = _make_signer(embed).unsign(preview, PREVIEW_LIFE)
    except BadSignature:
        member_id = None
    if not (member_id and Membership.objects.filter(pk=member_id, workspace=embed.workspace_id).exists()):
        raise Refused("preview_over", "This preview has ended. Reload the page.", status=403)


def _make_signer(embed: Embed) -> TimestampSigner:
    return TimestampSigner(salt=f"preview:{embed.key}")
