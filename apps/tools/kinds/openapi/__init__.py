"""Swagger 2.0 and OpenAPI 3 documents as tools. `flaws` is left out here, since its validator is slow to load."""

from apps.tools.kinds.openapi.compiler import compile_document
from apps.tools.kinds.openapi.files import fetch_document
from apps.tools.kinds.openapi.kind import OpenApiKind

__all__ = ["OpenApiKind", "compile_document", "fetch_document"]
