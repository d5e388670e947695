import gzip
import json

import pytest

from apps.core.pages import Page
from apps.tools.calling.paging.parameters import list_paging_parameters
from apps.tools.kinds.openapi import compile_document
from tests.support.shared_data import DATA, needs_shared_data
from tests.support.tool_calls import call, define
from tests.tools.paging.lists import LINKED, NUMBER, ROWS, STYLES, TEXT, Slice


@pytest.mark.parametrize("name", STYLES)
def test_a_first_page_is_known_for_a_part(customer_api, name):
    style = STYLES[name]
    style.serve(customer_api)
    assert call(define(f"{customer_api.url}/rows", "GET", style.takes)).page == Page(10, style.total, True)
    assert len(customer_api.received) == 1


@pytest.mark.parametrize("name", STYLES)
def test_the_whole_list_comes_in_the_shape_of_a_first_page(customer_api, name):
    style = STYLES[name]
    style.serve(customer_api)
    result = call(define(f"{customer_api.url}/rows", "GET", style.takes), is_whole=True)
    assert result.page == Page(23, 23, False)
    assert json.dumps(ROWS) in json.dumps(result.value)
    first = style.write(Slice(0, ""))
    first = first[0] if isinstance(first, tuple) else first
    assert result.value == ROWS if isinstance(first, list) else list(result.value) == list(first)
    assert not any(sign in json.dumps(result.value) for sign in ("c+10/=", "=10", 'more": true', 'Page": true'))
    assert [each.url for each in result.page_requests] == [customer_api.url + r.target for r in customer_api.received]
    assert [each.rows for each in result.page_requests] == ([10, 0, 10, 3] if name.endswith("from 1") else [10, 10, 3])


@pytest.mark.parametrize(
    "body",
    [
        {"id": 7, "total": 480, "items": ROWS[:2]},
        {"total": 480, "count": 5, "total_items": 5, "items": ROWS[:2]},
        {"id": 7, "total_count": 12, "limit": 5000, "pages": 320, "authors": ROWS[:2]},
        {"id": 7, "next": "2027-03-01", "tags": ["a"]},
        {"next": "https://tv.example/episodes/5", "cast": ROWS[:2]},
        {"page": 2, "text": "No list."},
        ROWS[:10],
        "text",
    ],
)
def test_a_record_or_a_plain_list_is_no_page(customer_api, body):
    customer_api.answer("GET", "/", body)
    assert call(define(customer_api.url), is_whole=True).page is None
    assert len(customer_api.received) == 1


@pytest.mark.parametrize(
    ("arguments", "count", "page"),
    [
        ({}, 0, Page(0, 0, False)),
        ({}, 3, Page(3, 3, False)),
        ({"limit": 3}, 3, Page(3, None, True)),
        ({"limit": 15}, 10, Page(10, 10, False)),
        # The API may have a ceiling of its own.
        ({"limit": 500}, 20, Page(20, None, True)),
        ({"page": 1}, 3, Page(3, 3, False)),
        ({"page": 2}, 3, Page(3, None, True)),
    ],
)
def test_with_no_other_sign_a_full_or_later_page_is_a_part(customer_api, arguments, count, page):
    customer_api.answer("GET", "/", ROWS[:count])
    assert call(define(customer_api.url, "GET", {"page": NUMBER, "limit": NUMBER}), arguments).page == page


def test_a_list_that_fills_its_limit_is_a_part_though_nothing_leads_on(customer_api):
    customer_api.answer("GET", "/", ROWS[:5])
    page = call(define(f"{customer_api.url}/?limit=5"), is_whole=True).page
    assert (page.rows, page.has_more, "not known" in page.reason) == (5, True, True)


def test_the_last_page_alone_is_a_part(customer_api):
    LINKED.serve(customer_api)
    assert call(define(customer_api.url, "GET", LINKED.takes), {"page": 3}).page == Page(3, 23, True)


def test_only_headers_with_meaning_are_kept(customer_api):
    noise = {"Set-Cookie": "a=b", "ETag": "1", "X-Request-Id": "r", "X-RateLimit-Limit": "60", "Link": "</a>; rel=help"}
    customer_api.answer("POST", "/", status=201, headers={**noise, "Location": "/orders/9"})
    assert call(define(customer_api.url, "POST")).headers == {"location": "/orders/9"}
    LINKED.serve(customer_api)
    links = '<?page=1>; rel="first", <?page=2>; rel="next"'
    assert call(define(customer_api.url)).headers == {"link": links, "x-total-count": "23"}


@pytest.mark.parametrize(
    ("properties", "names"),
    [
        ({"q": TEXT, "page": NUMBER, "per_page": NUMBER}, {"page", "per_page"}),
        ({"next": TEXT | {"x-name": "pageToken"}}, {"next"}),
        ({"page": {"anyOf": [NUMBER, {"type": "null"}]}, "size": NUMBER | {"description": "EU shoe size"}}, {"page"}),
        ({"limit": NUMBER}, set()),
        ({"page": TEXT, "from": TEXT | {"description": "Where the flight starts"}}, set()),
        ({"page": TEXT | {"description": "The wiki page's title"}, "limit": NUMBER}, set()),
        ({"after": TEXT | {"format": "date"}, "offset": NUMBER | {"description": "From UTC, in minutes"}}, set()),
    ],
)
def test_paging_parameters_are_told_from_filters(properties, names):
    assert list_paging_parameters(define("https://shop.example", "GET", properties).tool.commands[0]) == names


def test_a_write_and_a_required_parameter_are_never_listed():
    properties = {"page": NUMBER, "limit": NUMBER}
    assert not list_paging_parameters(define("https://shop.example", "POST", properties).tool.commands[0])
    needed = define("https://shop.example", parameters={"properties": properties, "required": ["page"]})
    assert list_paging_parameters(needed.tool.commands[0]) == {"limit"}


@needs_shared_data
@pytest.mark.parametrize(
    ("file", "path", "names"),
    [
        ("gitea.io.yaml", "/repos/{owner}/{repo}/issues", "page limit"),
        ("slack.json", "/conversations.list", "cursor limit"),
        ("spotify.yaml", "/search", "offset limit"),
        ("twilio.json", "/2010-04-01/Accounts/{AccountSid}/Calls.json", "Page PageToken PageSize"),
        ("connector-strava.json", "/athlete/activities", "page per_page"),
        ("pokeapi.yaml", "/api/v2/berry/", "offset limit"),
    ],
)
def test_real_documents_paging_parameters_are_found_and_their_filters_left(file, path, names):
    document = gzip.decompress((DATA / "openapi" / f"{file}.gz").read_bytes())
    commands = compile_document(document, base_url="https://api.example").tool.commands
    command = next(c for c in commands if c.method == "GET" and c.path == path)
    assert list_paging_parameters(command) == set(names.split())
