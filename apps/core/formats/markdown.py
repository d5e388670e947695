from collections.abc import Callable
from functools import cache
from importlib import import_module


def render_markdown(text: str) -> str:
    """HTML that is safe to put in a page, whoever wrote the text. Raw HTML stays text, and images become links."""
    return _load_renderer()(text)


@cache
def _load_renderer() -> Callable[[str], str]:
    """Its libraries take 3 MB, and few pages need them."""
    nh3, parser = import_module("nh3"), import_module("markdown_it").MarkdownIt
    # An image loads without a click, so its URL would let a model's answer carry data to a stranger.
    parser = parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
    cleaner = nh3.Cleaner(
        tags=nh3.ALLOWED_TAGS - {"img"},
        attributes={"a": {"href", "title"}, "ol": {"start"}},
        set_tag_attribute_values={"a": {"target": "_blank"}},
        url_schemes={"http", "https", "mailto", "tel"},
        link_rel="noopener noreferrer nofollow",
    )
    return lambda text: cleaner.clean(parser.render(text))
