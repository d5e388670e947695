"""Saves and deletes rows, turning what the models object to into refusals."""

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import IntegrityError, models, transaction

from apps.core.errors import Refused


def save_valid(row: models.Model) -> None:
    try:
        row.full_clean()
        with transaction.atomic():
            row.save()
    except ValidationError as error:
        field, messages = next(iter(error.update_error_dict({}).items()))
        message = " ".join(ValidationError(messages).messages)
        raise Refused("invalid", message, field="" if field == NON_FIELD_ERRORS else field) from None
    except IntegrityError:
        message = f"Someone else saved {row} at the same moment. Look at what is there now, then try again."
        raise Refused("edit_conflict", message, status=409) from None


def delete_unused(row: models.Model) -> None:
    try:
        row.delete()
    except models.RestrictedError as error:
        # Another workspace may use a global tool's release, and its agents' names are its own business.
        own = [user for user in error.restricted_objects if _workspace_of(user) == _workspace_of(row)]
        users = sorted({str(user) for user in own[:5]}) or ["another workspace uses it"]
        raise Refused("in_use", f"{row} is in use, so it cannot be deleted: {', '.join(users)}.", status=409) from None


def _workspace_of(row: models.Model) -> int | None:
    return getattr(row, "workspace_id", None)
