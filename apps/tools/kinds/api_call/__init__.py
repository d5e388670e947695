"""API functions: one HTTP request each, written out by hand."""

from apps.tools.kinds.api_call.kind import (
    QUERY_METHODS,
    ApiCallBlock,
    ApiCallKind,
    Scalar,
    compile_api_call,
    read_json_text,
)

__all__ = ["QUERY_METHODS", "ApiCallBlock", "ApiCallKind", "Scalar", "compile_api_call", "read_json_text"]
