"""A widget's settings as plain values, for workspace files and the API."""

from typing import Annotated, Literal

from msgspec import Meta

from apps.tools.specs import Spec

API_TOKEN_CLAIM = "api_token"
MAX_STARTERS = 6
MAX_STARTER_CHARACTERS = 200

Word = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]+$", max_length=200)]
Argument = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\.[^\x00-\x1f]+$", description="As command.argument.")]


class WidgetSpec(Spec, frozen=True):
    """All but its key and signing secret, which Callboard makes and which stay where they were made."""

    origins: tuple[Word, ...] = ()
    link: bool = False
    title: Word = "Assistant"
    greeting: Annotated[str, Meta(pattern=r"^[^\x00]*$", max_length=500)] = "Hello! How can I help?"
    starters: Annotated[
        tuple[Annotated[str, Meta(min_length=1, max_length=MAX_STARTER_CHARACTERS)], ...], Meta(max_length=MAX_STARTERS)
    ] = ()
    color: str = "#4f4ad9"
    theme: Literal["auto", "light", "dark"] = "auto"
    claims: Annotated[dict[Word, Word], Meta(description="For each argument, the claim that fixes it.")] = {}
    visitor_secrets: Annotated[tuple[Word, ...], Meta(description="Those that a visitor's own token replaces.")] = ()


class Requirement(Spec, frozen=True):
    """The settings without which a widget keeps one skill shut."""

    claims: tuple[Argument, ...] = ()
    visitor_secrets: tuple[Word, ...] = ()
    review: Annotated[bool, Meta(description="It came from a file that does not say which settings it needs.")] = False
