import nh3
from markdown_it import MarkdownIt

# An image loads without a click, so its URL would let a model's answer carry data to a stranger.
_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href", "title"}, "ol": {"start"}},
    set_tag_attribute_values={"a": {"target": "_blank"}},
    url_schemes={"http", "https", "mailto", "tel"},
    link_rel="noopener noreferrer nofollow",
)


def render_markdown(text: str) -> str:
    """HTML that is safe to put in a page, whoever wrote the text. Raw HTML stays text, and images become links."""
    return _cleaner.clean(_parser.render(text))
