import pytest

from apps.core.formats.markdown import render_markdown


def test_ordinary_markdown_is_formatted():
    html = render_markdown("**Shipped**\nToday\n\n3. [Track](https://shop.example/t?a=1&b=2)\n\n| a |\n|--:|\n| 1 |")
    assert "<strong>Shipped</strong><br>" in html
    assert '<ol start="3">' in html
    assert 'href="https://shop.example/t?a=1&amp;b=2"' in html and "noreferrer" in html
    assert "<td>1</td>" in html


def test_html_stays_text():
    assert render_markdown("Use <script>go()</script>") == "<p>Use &lt;script&gt;go()&lt;/script&gt;</p>\n"


@pytest.mark.parametrize("text", ["![a](https://far.example/a.png)", "![a][b]\n\n[b]: //far.example", "<img src=a>"])
def test_no_image_is_loaded(text):
    assert "<img" not in render_markdown(text)


@pytest.mark.parametrize("url", ["javascript:go()", "data:image/png;base64,AAAA", "file:///a", "ms-word:a"])
def test_only_web_mail_and_phone_addresses_become_links(url):
    assert "href" not in render_markdown(f"[a]({url})")
