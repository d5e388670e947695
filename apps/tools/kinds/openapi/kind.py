import json
import posixpath
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from apps.core.errors import Refused
from apps.tools.definitions.entries import Block, read_block, refuse
from apps.tools.kinds.base import ReadFile
from apps.tools.kinds.http import HttpKind
from apps.tools.kinds.openapi.compiler import compile_document
from apps.tools.kinds.openapi.files import fetch_document
from apps.tools.kinds.openapi.validator import run_validator
from apps.tools.specs import Compiled, Problem

if TYPE_CHECKING:
    from apps.tools.models import Tool


class OpenApiBlock(Block):
    file: str = ""
    document: str | dict[str, Any] = ""
    document_url: str = ""
    url: str = ""


class OpenApiKind(HttpKind):
    name = "openapi"
    label = "OpenAPI"
    summary = "A whole API, from its OpenAPI or Swagger document."
    icon = "globe-alt"
    editor = "openapi_tool"
    validates_source = True

    def compile(self, entry: dict[str, Any], read_file: ReadFile) -> Compiled:
        block = read_block(entry.get(self.name), OpenApiBlock, self.name)
        if bool(block.file) + bool(block.document) + bool(block.document_url) != 1:
            raise refuse(self.name, "Give the document in one of `file`, `document` and `document_url`.")
        source: str | bytes
        if block.file:
            source = read_file(block.file)
        elif block.document_url:
            source = fetch_document(block.document_url)
        elif isinstance(block.document, dict):
            source = json.dumps(block.document, indent=1, ensure_ascii=False)
        else:
            source = block.document
        return compile_document(
            source,
            name=entry.get("name", ""),
            description=entry.get("description", ""),
            base_url=block.url,
            document_url=block.document_url,
            read_file=lambda name: read_file(posixpath.join(posixpath.dirname(block.file), name)),
        )

    def validate_source(self, source: str, base_url: str) -> list[Problem]:
        problems = run_validator(source)
        with suppress(Refused):
            problems = [*compile_document(source, base_url=base_url).problems, *problems]
        return problems

    def fits_editor(self, tool: "Tool") -> bool:
        # Asked of the database, since a document can run to megabytes.
        return type(tool).objects.filter(pk=tool.pk).exclude(source="").exists()
