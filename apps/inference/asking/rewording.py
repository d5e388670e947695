"""Other ways to say a check's message."""

from datetime import datetime

from apps.inference.answers.writing import complete, read_lines
from apps.inference.conversation import Stage
from apps.inference.servers.endpoints import Model
from apps.inference.values.language import follow_language
from apps.inference.values.reading import find_values

REQUEST = (
    "A customer wrote: “{message}”\n\n"
    "Write {count} other ways in which they might say the same, in the same language. Keep every name, number, "
    "date and code exactly as it is. One per line, and nothing else."
)


def reword(model: Model, message: str, count: int, now: datetime, stages: list[Stage]) -> list[str]:
    """Up to `count`. One that loses or adds a value would be another request, and is left out."""
    language, wanted = follow_language([message]), count + 2

    def list_values(text: str) -> set[object]:
        return {found.value for found in find_values(text, now=now, language=language)}

    request = REQUEST.format(message=message, count=wanted)
    lines = read_lines(complete(model, request, max_tokens=wanted * (len(message) // 2 + 20), stages=stages))
    return [line for line in lines if line != message and list_values(line) == list_values(message)][:count]
