from contextlib import suppress

from django.db import transaction

from apps.core.concurrency.reuse import atomic_after
from apps.core.database.saving import delete_unused
from apps.core.database.versions import DRAFT, hash_spec, to_canonical_json
from apps.core.errors import Refused
from apps.tenants.audit import Actor, name_actor, record_event
from apps.tools.definitions.compiling import check_tool
from apps.tools.models import Tool, ToolRelease
from apps.tools.specs import ToolSpec


def publish_tool(*, tool: Tool, actor: Actor, note: str = "", only_if_changed: bool = False) -> ToolRelease:
    """Copies the draft to a new release. With `only_if_changed`, a newest release that equals it serves instead."""
    with atomic_after(lambda: prepare_to_publish(tool.read_draft())):
        # Without the lock, two people publishing at once would pick the same number.
        tool.lock()
        spec = tool.read_draft()
        check_tool(spec)
        release = tool.releases.defer("content").first()
        if not (only_if_changed and release and release.sha256 == hash_spec(spec)):
            release = add_release(tool=tool, spec=spec, actor=actor, note=note)
        release.note_spec(spec)
        return release


def prepare_to_publish(spec: ToolSpec) -> None:
    """For `atomic_after`. A draft that is at fault is refused by publishing, if it comes to that."""
    with suppress(Refused):
        check_tool(spec)
    to_canonical_json(spec)


def add_release(*, tool: Tool, spec: ToolSpec, actor: Actor, note: str = "") -> ToolRelease:
    """`tool` must be locked."""
    release = tool.releases.create(
        name=spec.name,
        number=tool.take_number(),
        note=note,
        content=to_canonical_json(spec),
        published_by=name_actor(actor),
    )
    record_event("tool.published", actor=actor, subject=release)
    return release


@transaction.atomic
def delete_tool_release(*, release: ToolRelease, actor: Actor) -> None:
    record_event("tool.release_deleted", actor=actor, subject=release)
    delete_unused(release)


def read_tool_version(tool: Tool, version: str) -> ToolSpec:
    """`version` is "draft" or a release number."""
    return tool.read_draft() if version == DRAFT else tool.find_release(version).spec
