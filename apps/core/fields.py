import json
import re
from contextlib import suppress
from typing import Any

import msgspec
from django import forms
from django.conf import settings
from django.db import models

from apps.core.concurrency.garbage import note_parsed
from apps.core.formats.documents import nests_past

# PostgreSQL refuses NUL, and no database takes half a surrogate pair.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")

# In ASCII, so that it can carry what UNSTORABLE matches.
write_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def storable(text: str) -> str:
    return text if text.isascii() and "\0" not in text else UNSTORABLE.sub("", text)


class ForeignTextField(models.TextField):
    """Text from a visitor, a model, a document or an API, which may hold what a database refuses."""

    def get_prep_value(self, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else super().get_prep_value(value)


class CiphertextField(models.TextField):
    """Holds the output of `encrypt`. Key rotation finds what to encrypt again by this type."""


class _TypedJSON(json.JSONDecoder):
    """Python's own reader takes NaN, half a surrogate pair and any depth, none of which a page or a reply can hold."""

    def decode(self, s: str, *args: Any) -> Any:
        with suppress(msgspec.DecodeError, RecursionError):
            if not nests_past(value := msgspec.json.decode(s), settings.MAX_DOCUMENT_DEPTH):
                return value
        raise json.JSONDecodeError("Not JSON", s, 0)


class OrderedJSONField(models.JSONField):
    """JSON kept as text, because PostgreSQL's JSONB reorders keys and refuses NUL."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_internal_type(self) -> str:
        return "TextField"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return write_json(value)

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        note_parsed(len(value or ""))
        return super().from_db_value(value, expression, connection)

    def save_form_data(self, instance: models.Model, data: Any) -> None:
        super().save_form_data(instance, self.get_default() if data is None else data)

    def formfield(self, *args: Any, **kwargs: Any) -> forms.Field | None:
        return super().formfield(*args, **{"widget": forms.Textarea({"rows": 4}), "decoder": _TypedJSON, **kwargs})
