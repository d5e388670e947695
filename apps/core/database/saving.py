"""Saves and deletes rows, turning what the models object to into refusals."""

import logging

from django.core.exceptions import NON_FIELD_ERRORS, ObjectDoesNotExist, ValidationError
from django.db import DatabaseError, IntegrityError, models, transaction

from apps.core.errors import Refused

logger = logging.getLogger(__name__)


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
        raise refuse_as_raced(row) from None


def refuse_as_raced(subject: object = "this") -> Refused:
    message = f"Someone else changed {subject} at the same moment. Look at what is there now, then try again."
    return Refused("edit_conflict", message, status=409)


def is_race(error: Exception) -> bool:
    """Whether it is what a change raises when a row that it has read is deleted, or one like its own is added.

    A bug could raise the same, so it is logged.
    """
    # Django raises a bare DatabaseError when `save(update_fields=...)` finds no row.
    if is_one := isinstance(error, IntegrityError | ObjectDoesNotExist) or type(error) is DatabaseError:
        logger.warning("A change was refused, as having raced with another.", exc_info=error)
    return is_one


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
