import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.core.pages import Page
from apps.tools.calling.context import CallContext
from apps.tools.calling.headers import pick_headers
from apps.tools.calling.paging.following import read_whole_list
from apps.tools.calling.results import Result
from tests.support.tool_calls import call, define
from tests.tools.paging.lists import BARE, CURSORS, LINKED, NUMBER, ROWS, TEXT

SECRET = "sk-live-0123456789"


def lead_to(api, link):
    """A first page whose link is `link`, and a last one."""

    def respond(request, handler):
        is_first = len(api.received) == 1
        handler.reply(ROWS[:3] if is_first else ROWS[3:5], headers={"Link": f"<{link}>; rel=next"} if is_first else {})

    api.fallback = respond


def test_a_link_gives_only_a_position_and_never_another_host_or_route(customer_api, start_api):
    elsewhere = start_api()
    lead_to(customer_api, f"{elsewhere.url}/admin/users?page=2&sudo=root")
    result = call(define(f"{customer_api.url}/rows", auth={"bearer": "s"}), secrets={"s": SECRET}, is_whole=True)
    assert (result.value, elsewhere.received) == (ROWS[:5], [])
    assert (customer_api.last.target, customer_api.last.headers["Authorization"]) == (
        "/rows?page=2",
        f"Bearer {SECRET}",
    )


@pytest.mark.parametrize(
    "more", ["customer=2", "CUSTOMER=2&customer[]=2&uid=2", "since=0&Since=0&since[x]=0", "limit=999", "", "x={a};b#c"]
)
def test_a_link_overrides_nothing_fixed_or_static(customer_api, more):
    lead_to(customer_api, f"/rows?page=2&{more}")
    tool = define(f"{customer_api.url}/rows?limit=3", "GET", {"customer": TEXT, "since": TEXT})
    call(tool, {"customer": "1", "since": "5"}, fixed=frozenset({"customer", "since"}), is_whole=True)
    assert sorted(customer_api.last.query) == [("customer", "1"), ("limit", "3"), ("page", "2"), ("since", "5")]


def test_a_fixed_page_is_not_left(customer_api):
    LINKED.serve(customer_api)
    result = call(define(customer_api.url, "GET", LINKED.takes), {"page": 2}, fixed=frozenset({"page"}), is_whole=True)
    assert (result.value, result.page.has_more, len(customer_api.received)) == (ROWS[10:20], True, 1)


def test_a_links_key_and_fixed_arguments_are_not_shown(customer_api):
    link = f"<{customer_api.url}/?token={SECRET}&customer=c_77&since=c_78&cursor={SECRET}>; rel=next"
    customer_api.answer("GET", "/", ROWS[:3], headers={"Link": link, "Location": f"/?k={SECRET}"})
    tool = define(f"{customer_api.url}/?token={SECRET}", "GET", {"customer": TEXT, "since": TEXT})
    arguments = {"customer": "c_77", "since": "c_78"}
    result = call(tool, arguments, fixed=frozenset(arguments))
    assert result.headers == {"link": '<?cursor=REDACTED>; rel="next"', "location": "/?k=REDACTED"}
    whole = call(tool, arguments, fixed=frozenset(arguments), is_whole=True)
    assert (len(whole.page_requests), SECRET in repr(whole)) == (2, False)


def test_a_later_page_cannot_redirect_unless_the_first_did(customer_api, start_api):
    elsewhere = start_api()
    CURSORS.serve(customer_api)
    pages = customer_api.fallback

    def divert(request, handler):
        handler.reply(status=302, headers={"Location": elsewhere.url}) if request.query else pages(request, handler)

    customer_api.on("GET", "/a", divert)
    result = call(define(f"{customer_api.url}/a", "GET", CURSORS.takes), is_whole=True)
    assert (result.page, elsewhere.received) == (Page(10, None, True, "Page 2 failed."), [])
    customer_api.on("GET", "/b", lambda r, h: h.reply(status=301, headers={"Location": r.target.replace("/b", "/c")}))
    assert call(define(f"{customer_api.url}/b", "GET", CURSORS.takes), is_whole=True).page == Page(23, 23, False)


def test_a_write_is_sent_once_and_a_search_that_only_reads_is_followed(customer_api):
    CURSORS.serve(customer_api)
    takes = CURSORS.takes | {"text": TEXT}
    assert call(define(customer_api.url, "POST", takes), {"text": "a"}, is_whole=True).page == Page(10, None, True)
    assert len(customer_api.received) == 1
    result = call(define(customer_api.url, "POST", takes, approval="read_only"), {"text": "a"}, is_whole=True)
    assert (result.value["rows"], customer_api.last.json) == (ROWS, {"cursor": "c+20/=", "text": "a"})
    assert "c+10/=" in result.page_requests[1].body


@pytest.mark.parametrize(
    ("size", "sent"), [(NUMBER, None), (NUMBER | {"maximum": 50}, "50"), (NUMBER | {"maximum": 1000}, "100")]
)
def test_it_starts_at_the_first_page_and_asks_for_large_ones(customer_api, size, sent):
    LINKED.serve(customer_api)
    result = call(
        define(customer_api.url, "GET", {"page": NUMBER, "limit": size}), {"page": 3, "limit": 1}, is_whole=True
    )
    assert (result.value, dict(customer_api.last.query).get("limit")) == (ROWS, sent)


def test_a_cursor_that_holds_the_filters_is_sent_without_them_but_with_what_is_fixed(customer_api):
    lead_to(customer_api, "/?page_info=abc&limit=50")
    tool = define(customer_api.url, "GET", {"status": TEXT, "customer": TEXT})
    call(tool, {"status": "open", "customer": "1"}, fixed=frozenset({"customer"}), is_whole=True)
    assert dict(customer_api.last.query) == {"page_info": "abc", "limit": "50", "customer": "1"}


@pytest.mark.parametrize(
    ("path", "value", "page"),
    [
        ("rows[].id", list(range(1, 24)), Page(23, 23, False)),
        ("{last: max_by(rows, &id).id, n: length(rows)}", {"last": 23, "n": 23}, Page(23, 23, False)),
        ("{late: rows[?id > `20`].id}", {"late": [21, 22, 23]}, Page(3, None, False)),
    ],
)
def test_the_reply_filter_covers_every_page(customer_api, path, value, page):
    CURSORS.serve(customer_api)
    result = call(define(customer_api.url, "GET", CURSORS.takes, result_path=path), is_whole=True)
    assert (result.value, result.page) == (value, page)


@pytest.mark.parametrize(
    ("setting", "bound", "rows", "reason"),
    [
        ("MAX_LIST_PAGES", 2, 20, "2 pages"),
        ("MAX_LIST_BYTES", 400, 10, "400 bytes"),
        ("MAX_LIST_SECONDS", 0, 10, "0 s"),
    ],
)
def test_a_bound_leaves_a_part_that_says_so(customer_api, settings, setting, bound, rows, reason):
    setattr(settings, setting, bound)
    CURSORS.serve(customer_api)
    result = call(define(customer_api.url, "GET", CURSORS.takes, paging={"max_pages": 50}), is_whole=True)
    assert result.value == {"rows": ROWS[:rows], "next_cursor": f"c+{rows}/="}
    assert (result.ok, result.page.rows, result.page.has_more, reason in result.page.reason) == (True, rows, True, True)


def test_the_time_bound_cuts_a_slow_page_short(customer_api, settings):
    settings.MAX_LIST_SECONDS = 1
    CURSORS.serve(customer_api)
    pages = customer_api.fallback
    customer_api.fallback = lambda request, handler: time.sleep(8) if request.query else pages(request, handler)
    result = call(define(customer_api.url, "GET", CURSORS.takes), is_whole=True)
    assert ("1 seconds" in result.page.reason, result.ms < 5000) == (True, True)


def test_a_stopped_turn_reads_no_further_page(customer_api):
    LINKED.serve(customer_api)
    page = call(define(customer_api.url), is_whole=True, is_stopped=lambda: len(customer_api.received) > 1).page
    assert (page.rows, page.has_more) == (20, True)


@pytest.mark.parametrize(
    "reply", [{"status": 429}, {"status": 404}, {"body": b"<html>"}, {"body": {"error": "No."}}, {"body": {"rows": 1}}]
)
def test_a_page_that_fails_keeps_the_rows_before_it(customer_api, reply):
    CURSORS.serve(customer_api)
    pages = customer_api.fallback
    customer_api.fallback = lambda r, handler: handler.reply(**reply) if "20" in r.target else pages(r, handler)
    result = call(define(customer_api.url, "GET", CURSORS.takes), is_whole=True)
    assert (result.ok, result.value["rows"], result.page.has_more) == (True, ROWS[:20], True)
    assert (result.page.reason[:6], result.page_requests[2].status_code) == ("Page 3", reply.get("status", 200))


def test_a_first_page_that_fails_fails_the_call(customer_api):
    customer_api.answer("GET", "/", [1], status=500)
    result = call(define(customer_api.url, "GET", BARE.takes), is_whole=True)
    assert (result.ok, result.page) == (False, None)


@pytest.mark.parametrize(
    "write",
    [
        lambda n: {"rows": ROWS[n : n + 1], "next_cursor": "ab"[n % 2]},
        lambda n: {"rows": [{"id": 1, "signed": n}], "next_cursor": f"c{n}"},
    ],
)
def test_a_loop_is_left(customer_api, write):
    customer_api.fallback = lambda request, handler: handler.reply(write(len(customer_api.received)))
    page = call(define(customer_api.url, "GET", CURSORS.takes), is_whole=True).page
    assert (page.has_more, "same page" in page.reason, len(customer_api.received) <= 3) == (True, True, True)


@pytest.mark.parametrize(
    ("takes", "replies", "page"),
    [
        (CURSORS.takes, [{"rows": [1], "cursor": "a"}, {"rows": [], "cursor": "b"}, {"rows": [2]}], Page(2, 2, False)),
        (CURSORS.takes, [{"rows": [1], "cursor": "a"}, {}], Page(1, 1, False)),
        ({}, [{"rows": [1], "next": "/?page=2"}, {"rows": [], "next": "/?page=3"}], Page(1, 1, False)),
        # A row was added meanwhile, and pushed one that had been read on to the next page.
        ({"offset": NUMBER}, [ROWS[:10], ROWS[9:12]], Page(12, 12, False)),
        # Pages of a size that nothing states.
        ({"offset": NUMBER}, [ROWS[:3], ROWS[3:6], []], Page(6, 6, False)),
        ({"offset": NUMBER}, [ROWS[:3], ROWS[:3]], Page(3, 3, False)),
        ({"offset": NUMBER}, [ROWS[:10], 404], Page(10, 10, False)),
        (
            {"offset": NUMBER},
            [{"rows": [1], "total": 9}, {"rows": [], "total": 9}],
            Page(1, 9, True, "The API gave fewer rows than it said there are."),
        ),
    ],
)
def test_the_end_of_a_list_is_found(customer_api, takes, replies, page):
    def respond(request, handler):
        reply = replies[len(customer_api.received) - 1]
        handler.reply(status=reply) if isinstance(reply, int) else handler.reply(reply)

    customer_api.fallback = respond
    assert call(define(customer_api.url, "GET", takes), is_whole=True).page == page
    assert len(customer_api.received) == len(replies)


NAMES = st.from_regex("data|items|id|next|next_cursor|links|meta|page|total|count|has_more|offset|rel", fullmatch=True)
LEAVES = st.sampled_from([None, True, False, 0, 1, -1, 2.5, 10**30, "", "a", "7", "/?page=2", "http://[?cursor=%"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=5))
BODIES = VALUES | st.builds(lambda rows, more: {"items": rows} | more, st.lists(VALUES), st.dictionaries(NAMES, VALUES))
HEADERS = st.dictionaries(
    st.sampled_from(["link", "x-total", "x-next-page", "content-range", "x-pagination"]),
    st.sampled_from(["", "3", "²", "<?page=2>; rel=next", "<<;rel=", "0-1/9", '{"HasNext":true}', "[1]"]),
)
[COMMAND] = define("https://shop.example", "GET", {"page": NUMBER, "after": TEXT, "offset": TEXT}).tool.commands


@given(st.lists(st.tuples(BODIES, HEADERS), min_size=1, max_size=4))
def test_no_replies_make_it_raise_or_call_a_short_list_whole(replies):
    sent = []

    def send(command, arguments):
        sent.append(command)
        value, headers = replies[(len(sent) - 1) % len(replies)]
        return Result(outcome="done", value=value, headers=headers, url="https://shop.example/")

    result = read_whole_list(send, COMMAND, {}, CallContext())
    assert len(sent) <= 20
    assert result.page is None or result.page.has_more or result.page.rows == result.page.total
    assert "x-pagination" not in pick_headers(result, COMMAND, ())
