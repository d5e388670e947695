"""Opens sessions: on a deployment, on a draft, or on a tool that is not saved yet."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.exceptions import ValidationError
from django.db import transaction
from msgspec.structs import replace

from apps.agents.deployments.environments import choose_release, find_live_deployment
from apps.agents.models import Agent, AgentRelease
from apps.agents.releases.runtime import Runtime, load_draft, load_release, load_spec
from apps.agents.specs import AgentSpec, Audience, SkillSpec
from apps.core.database.statements import Select, execute_together, plan_insert
from apps.core.database.versions import DRAFT, to_canonical_json
from apps.core.errors import Refused
from apps.sessions.models import Author, Channel, Session
from apps.sessions.turns.history import add_history
from apps.sessions.visitors.metadata import describe, keep_claims, save_visitor
from apps.sessions.visitors.sealed_secrets import seal_secrets
from apps.tenants.models import Workspace
from apps.tools.calling.trying import open_typed_secrets
from apps.tools.definitions.compiling import check_tool
from apps.tools.specs import ToolSpec

# All that a turn reads of a session, in one query.
RELATED = ("workspace", "agent", "release", "deployment", "visitor")
DEFERRED = ("release__content", "release__note", "agent__instructions", "agent__knowledge_stamp")

_sessions = Select(Session, by=("workspace", "id"), related=RELATED, deferred=DEFERRED)


def start_session(
    *,
    agent: Agent,
    channel: Channel,
    audience: Audience,
    environment: str = "production",
    release: AgentRelease | None = None,
    visitor_id: str = "",
    visitor_metadata: Mapping[str, Any] | None = None,
    claims: Mapping[str, Any] | None = None,
    metadata: Mapping[str, Any] | None = None,
    time_zone: str = "UTC",
    key_name: str = "",
    client: str = "",
    browser: UUID | None = None,
    is_stored: bool = True,
    session_id: UUID | None = None,
    history: Sequence[tuple[Author, str]] = (),
) -> Session:
    """The session keeps the release it starts on. The environment "draft" runs the draft, or `release` if given.

    Both kinds of metadata can fix arguments, so they must come from the workspace and never from a browser.
    """
    _check_time_zone(time_zone)
    deployment = None if environment == DRAFT else find_live_deployment(agent, environment)
    session = Session(
        id=session_id or uuid4(),
        workspace_id=agent.workspace_id,
        agent=agent,
        release=choose_release(deployment) if deployment else release,
        deployment=deployment,
        environment=environment,
        channel=channel,
        audience=audience,
        time_zone=time_zone,
        key_name=key_name,
        client=client,
        browser=browser,
    )
    targets = load_runtime(session).fixed_targets if metadata or visitor_id else {}
    describe(session, metadata or {}, targets)
    if claims:
        session.claims = keep_claims(claims, load_runtime(session))
    with transaction.atomic() if visitor_id or history else nullcontext():
        if visitor_id:
            session.visitor = save_visitor(session, visitor_id, visitor_metadata or {}, targets)
        if is_stored:
            execute_together(plan_insert([session]))
            add_history(session, history)
    return session


def start_trial_session(*, workspace: Workspace, tool: ToolSpec, secret_values: Mapping[str, str]) -> Session:
    """A preview of a tool as it stands in the editor. Secrets that were not typed come from the workspace."""
    check_tool(tool)
    tool = replace(tool, commands=tuple(command for command in tool.commands if command.enabled))
    spec = AgentSpec(name=tool.name, skills=(SkillSpec(tool.name, "", tool, "server"),))
    return Session.objects.create(
        workspace=workspace,
        channel=Channel.PREVIEW,
        audience="server",
        trial_content=to_canonical_json(spec),
        sealed_secrets=seal_secrets(open_typed_secrets(tool, secret_values)),
    )


def find_session(workspace_id: int, session_id: Any) -> Session:
    with suppress(ValidationError):
        if session := _sessions.first(workspace_id, session_id):
            return session
    raise Refused("unknown_session", "There is no such conversation.", status=404)


def refuse_as_deleted() -> Refused:
    return Refused("conversation_deleted", "The conversation was deleted while it was being answered.", status=410)


def load_runtime(session: Session) -> Runtime:
    if session.release:
        return load_release(session.release)
    return load_draft(session.agent) if session.agent else load_spec(session.workspace_id, session.trial_content)


def _check_time_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = "That time zone is not known. Give a name such as Europe/Paris."
        raise Refused("bad_time_zone", message, field="time_zone") from None
