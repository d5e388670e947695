"""What the routes of tool releases and agent releases share."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request

from apps.api.base.views import Body
from apps.core.database.versions import DRAFT
from apps.core.formats.diffs import Change, find_changes

NUMBER = "[0-9]{1,9}"
TWO_VERSIONS = [
    OpenApiParameter(name, str, description='A release number or "draft", which is the default.')
    for name in ("from", "to")
]


class NewRelease(Body):
    note: str = ""


class ReleaseView(msgspec.Struct):
    name: str
    number: int
    note: str
    sha256: str
    published_by: str
    created_at: datetime


class Diff(msgspec.Struct):
    changes: list[Change]


def compare_versions(request: Request, read_version: Callable[[str], Any]) -> Diff:
    return Diff(find_changes(*(read_version(request.query_params.get(name, DRAFT)) for name in ("from", "to"))))
