from typing import Annotated, Any, Literal

import msgspec
from django.conf import settings

from apps.api.base.views import ApiViewSet, action, operation
from apps.core.concurrency.waiting import run_off_loop
from apps.core.formats.documents import load_document
from apps.workspace_files.applying.report import Report
from apps.workspace_files.applying.workspaces import ApplyOptions, apply_workspace
from apps.workspace_files.exporting.workspaces import export_workspace
from apps.workspace_files.installations import check_key_fits
from apps.workspace_files.reading.entries import read_workspace
from apps.workspace_files.reading.sources import Sources

# A file holds each document twice: as its text, and as commands.
MAX_FILE_BYTES = 4 * settings.MAX_DOCUMENT_BYTES


class Apply(ApplyOptions, kw_only=True):
    file: Annotated[
        dict[str, Any] | str,
        msgspec.Meta(description="A workspace file, or its text. Secrets have a `value`, and no `env` or `file`."),
    ]
    deploy: Literal["", "staging", "production"] = ""


class WorkspaceView(msgspec.Struct):
    name: str
    title: str


class Files(ApiViewSet):
    imports = ("apply",)

    @operation()
    @action(["get"], detail=False, url_path="workspace")
    def describe(self) -> WorkspaceView:
        """Names the workspace that the key belongs to."""
        return WorkspaceView(self.workspace.name, self.workspace.title)

    @operation(max_bytes=MAX_FILE_BYTES)
    @action(["post"], detail=False)
    def apply(self, body: Apply) -> Report:
        """Applies a workspace file. If `held` names releases, run their checks, then send it again to deploy."""
        document = run_off_loop(load_document, body.file) if isinstance(body.file, str) else body.file
        file = read_workspace(document, Sources())
        check_key_fits(file.workspace, self.workspace.name)
        return apply_workspace(file=file, options=body, actor=self.key)

    @operation(reply=dict)
    @action(["get"], detail=False)
    def export(self) -> dict[str, Any]:
        """Gives the workspace as a workspace file, without the values of its secrets."""
        return export_workspace(self.workspace)
