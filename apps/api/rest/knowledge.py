from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from django.shortcuts import get_object_or_404
from msgspec import UNSET, Meta, UnsetType

from apps.agents.drafts.editing import find_agent
from apps.agents.specs import Audience
from apps.api.base.views import ApiViewSet, Body, action, listing, operation, present_row
from apps.api.rest.versions import NUMBER
from apps.core.errors import Refused
from apps.knowledge.models import Kind, Page, Source, Status
from apps.knowledge.reading.content import MAX_FILE_BYTES
from apps.knowledge.search.asking import Query, search_knowledge
from apps.knowledge.sources import (
    delete_page,
    delete_source,
    list_pages,
    list_sources,
    refresh_source,
    save_source,
    upload_files,
)


class SourceChanges(Body):
    audience: Audience | UnsetType = UNSET
    refresh_hours: Annotated[int, Meta(ge=0, le=24 * 365, description="0 for never.")] | UnsetType = UNSET


class NewSource(SourceChanges):
    site: Annotated[str, Meta(description="The address of a site or of its sitemap.")] = ""
    files: Annotated[str, Meta(description="Or a name for files that you will upload.")] = ""


class SourceView(msgspec.Struct):
    id: int
    kind: Kind
    name: str
    audience: Audience
    refresh_hours: int
    status: Status
    error: str
    page_count: int
    failed_count: int
    waiting_count: int
    worked_at: datetime | None
    due_at: datetime | None


class NewFile(Body):
    name: Annotated[str, Meta(description="Its ending says what kind of file it is.")]
    content: Annotated[str, Meta(description="The text of a file that is text.")] = ""
    base64: Annotated[bytes, Meta(description="Or its bytes.")] = b""


class HelpPageView(msgspec.Struct):
    id: int
    name: str
    title: str
    url: str
    error: str
    is_waiting: bool
    changed_at: datetime | None


class SaidMessage(Body):
    role: Literal["user", "assistant", "system"]
    content: str


class KnowledgeSearch(Body):
    messages: list[SaidMessage]
    audience: Audience = "server"


class PassageView(msgspec.Struct):
    title: str
    url: str
    text: str
    is_answer: Annotated[bool, Meta(description="Whether it is near enough for the agent to answer from.")]


class SearchResults(msgspec.Struct):
    results: list[PassageView]


def search_agent(agent: str, body: KnowledgeSearch) -> SearchResults:
    row, messages = find_agent(agent), [(each.role, each.content) for each in body.messages if each.content.strip()]
    if not any(role == "user" for role, _ in messages):
        raise Refused("invalid", "messages: Give at least one message whose role is user.", field="messages")
    found = search_knowledge(row, Query.of_messages(messages), audience=body.audience)
    return SearchResults([PassageView(each.title, each.url, each.headed_text, each.support >= 0) for each in found])


def _find_source(agent: str, source_id: str | int) -> Source:
    return get_object_or_404(list_sources(find_agent(agent).pk), pk=source_id)


class Sources(ApiViewSet):
    queryset = Source.objects.none()
    lookup_field = "id"
    lookup_value_regex = NUMBER

    @listing(SourceView)
    def list(self, agent: str) -> dict[str, Any]:
        """Lists the sources of an agent's help pages."""
        return self.page(list_sources(find_agent(agent).pk), partial(present_row, SourceView))

    @operation(status=201)
    def create(self, agent: str, body: NewSource) -> SourceView:
        """Adds a source. The worker reads a site at once, and deployed agents find its pages as they come."""
        source = Source(agent=find_agent(agent), kind=Kind.SITE if body.site else Kind.FILES)
        if bool(body.site) == bool(body.files):
            raise Refused("invalid", "Give one of `site` and `files`.", field="site")
        source.name = body.site or body.files
        return self._save(source, body)

    @operation()
    def retrieve(self, agent: str, id: str) -> SourceView:
        """Gives a source, and how far its reading has got."""
        return present_row(SourceView, _find_source(agent, id))

    @operation()
    def partial_update(self, agent: str, id: str, body: SourceChanges) -> SourceView:
        """Changes who may read a source, or how often it is read."""
        return self._save(_find_source(agent, id), body)

    @operation(status=204)
    def destroy(self, agent: str, id: str) -> None:
        """Deletes a source with its pages."""
        delete_source(source=_find_source(agent, id), actor=self.key)

    @operation(status=202)
    @action(["post"], detail=True)
    def refresh(self, agent: str, id: str) -> SourceView:
        """Has the worker read a site again now."""
        refresh_source(source=(source := _find_source(agent, id)), actor=self.key)
        return present_row(SourceView, source)

    def _save(self, source: Source, body: SourceChanges) -> SourceView:
        for name in body.given().keys() & set(SourceChanges.__struct_fields__):
            setattr(source, name, getattr(body, name))
        save_source(source=source, actor=self.key)
        return present_row(SourceView, _find_source(source.agent.name, source.pk))


class HelpPages(ApiViewSet):
    queryset = Page.objects.none()
    lookup_field = "id"
    lookup_value_regex = NUMBER

    @listing(HelpPageView)
    def list(self, agent: str, source_id: str) -> dict[str, Any]:
        """Lists a source's pages, with the reason for each that failed."""
        return self.page(list_pages(_find_source(agent, source_id)), partial(present_row, HelpPageView))

    @operation(status=202, max_bytes=MAX_FILE_BYTES * 3 // 2)
    def create(self, agent: str, source_id: str, body: NewFile) -> HelpPageView:
        """Uploads a file for the worker to read. It replaces one of the same name."""
        source = _find_source(agent, source_id)
        if bool(body.content) == bool(body.base64):
            raise Refused("invalid", "Give the file in one of `content` and `base64`.", field="content")
        [page] = upload_files(source=source, files=[(body.name, body.base64 or body.content.encode())], actor=self.key)
        return present_row(HelpPageView, page)

    @operation(status=204)
    def destroy(self, agent: str, source_id: str, id: str) -> None:
        """Deletes a file."""
        delete_page(page=get_object_or_404(list_pages(_find_source(agent, source_id)), pk=id), actor=self.key)
