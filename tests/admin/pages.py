"""Fills in admin's forms as a browser would, so that tests post what the page really holds."""

import re
from html import unescape

from django.urls import reverse

from tests.dashboard.tools.pages import FormReader


def url_of(row, page="change"):
    """Given a model, its "changelist" or "add" page. Given a row, its "change" or "delete" page, or an action."""
    arguments = [] if isinstance(row, type) else [row.pk]
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{page}", args=arguments)


def text_of(response):
    page = response.text[response.text.index('<div id="page"') :]
    return " ".join(unescape(re.sub(r"""<(?:"[^"]*"|'[^']*'|[^"'>])*>""", " ", page)).split())


class Form:
    def __init__(self, client, url):
        self.client, self.url = client, url
        self.read(client.get(url))

    def read(self, response):
        assert response.status_code == 200
        self.response, self.text = response, text_of(response)
        self.values = FormReader(re.sub(r'id="\w+_form"', 'id="editor"', response.text)).values

    def add_row(self, prefix, **fields):
        number = self.values[f"{prefix}-TOTAL_FORMS"]
        self.values[f"{prefix}-TOTAL_FORMS"] = str(int(number) + 1)
        blank = {name: value for name, value in self.values.items() if f"{prefix}-__prefix__-" in name}
        for name, value in (blank | {f"{prefix}-__prefix__-{key}": v for key, v in fields.items()}).items():
            self.values[name.replace("__prefix__", number)] = value
        return self

    def post(self, button="_save", /, **changes):
        """A value of None unticks a box. `parameters__0__name` stands for parameters-0-name."""
        values = self.values.dict() | {name.replace("__", "-"): value for name, value in changes.items()}
        posted = {name: value for name, value in values.items() if value is not None}
        self.read(self.client.post(self.url, posted | {button: ""}, follow=True))
        return self

    def save(self, **changes):
        assert self.post(**changes).response.redirect_chain, self.text[-1500:]
        return self

    def refuse(self, message, **changes):
        assert not self.post(**changes).response.redirect_chain
        assert message in self.text, self.text[-1500:]
        return self
