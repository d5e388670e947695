import json
import posixpath
from typing import Any

from apps.tools.definitions.entries import Block, read_block, refuse
from apps.tools.kinds.base import ReadFile
from apps.tools.kinds.http import HttpKind
from apps.tools.kinds.openapi.compiler import compile_document
from apps.tools.kinds.openapi.files import fetch_document
from apps.tools.specs import Compiled


class OpenApiBlock(Block):
    file: str = ""
    document: str | dict[str, Any] = ""
    document_url: str = ""
    url: str = ""


class OpenApiKind(HttpKind):
    name = "openapi"
    label = "OpenAPI"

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
