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
        users = sorted({str(user) for user in list(error.restricted_objects)[:5]})
        raise Refused("in_use", f"{row} is in use, so it cannot be deleted: {', '.join(users)}.", status=409) from None
