"""Paging, on the benchmark's APIs as their own documents describe them."""

import json
from urllib.parse import urlsplit

import pytest
from msgspec.structs import replace

from apps.core.pages import Page
from apps.inference.answers.fitting import CUT_NOTICE, fit_reply
from apps.tools.kinds.openapi import compile_document
from apps.tools.specs import Credential
from tests.conversations.bots import today
from tests.support.tool_calls import call


@pytest.fixture
def send(get_api, settings):
    def send(name, command, arguments, **options):
        api = get_api(name)
        api.reset(today())
        settings.ALLOWED_NETWORKS = [urlsplit(api.url).netloc]
        compiled = compile_document(json.dumps(api.document).encode(), base_url=api.url)
        commands = tuple(each for each in compiled.tool.commands if each.name == command)
        tool = replace(compiled.tool, commands=commands, credentials=(Credential("bearer", "token"),))
        return call(replace(compiled, tool=tool), arguments, secrets={"token": api.token}, **options)

    return send


def test_giteas_issues_are_read_whole_and_each_is_shown(send):
    arguments = {"owner": "acme", "repo": "warehouse", "state": "all"}
    part = send("gitea", "issueListIssues", arguments)
    total = int(part.headers["x-total-count"])
    assert (part.page, set(part.headers)) == (Page(30, total, True), {"link", "x-total-count"})
    whole = send("gitea", "issueListIssues", arguments, is_whole=True)
    assert whole.page == Page(total, total, False)
    assert sorted(issue["number"] for issue in whole.value) == list(range(1, total + 1))
    shown = json.loads(fit_reply(whole.value, 48_000, "Which are still to do?").removeprefix(CUT_NOTICE))
    assert [(i["number"], i["state"]) for i in shown] == [(i["number"], i["state"]) for i in whole.value]


def test_of_giteas_other_replies_only_lists_are_pages(send):
    assert send("gitea", "issueGetIssue", {"owner": "acme", "repo": "webshop", "index": 1}).page is None
    assert send("gitea", "repoGet", {"owner": "acme", "repo": "webshop"}).page is None
    found = send("gitea", "repoSearch", {})
    assert found.page == Page(len(found.value["data"]), len(found.value["data"]), False)


def test_the_shops_products_are_read_by_offset(send):
    whole = send("shop", "searchProducts", {}, is_whole=True)
    assert whole.page == Page(50, 50, False)
    assert len({product["product_id"] for product in whole.value["products"]}) == 50


def test_a_guests_bookings_are_read_by_cursor(send, get_api):
    hotel = get_api("hotel")
    hotel.reset(today())
    guests = [booking["guest_id"] for booking in hotel.data["bookings"].values()]
    guest = max(guests, key=guests.count)
    assert send("hotel", "listBookings", {"guest_id": guest}).page.has_more
    whole = send("hotel", "listBookings", {"guest_id": guest}, is_whole=True)
    assert (len(whole.value["bookings"]), whole.page.has_more) == (guests.count(guest), False)
