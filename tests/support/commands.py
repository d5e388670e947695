from io import StringIO

from django.core.management import call_command


def command(*arguments):
    """Returns what a management command prints."""
    call_command(*map(str, arguments), stdout=(output := StringIO()), stderr=StringIO())
    return output.getvalue()
