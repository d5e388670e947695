"""One list of 23 rows, served ten at a time in the ways that APIs page."""

from dataclasses import dataclass, field

ROWS = [{"id": number, "name": f"Row {number}"} for number in range(1, 24)]
SIZE = 10
NUMBER, TEXT = {"type": "integer"}, {"type": "string"}


@dataclass
class Slice:
    start: int
    url: str

    def __post_init__(self):
        self.rows, self.end = ROWS[self.start : self.start + SIZE], self.start + SIZE
        self.more, self.number = self.end < len(ROWS), self.start // SIZE + 1
        self.cursor = f"c+{self.end}/=" if self.more else None

    def link(self, query):
        return f"{self.url}?{query}" if self.more else None


@dataclass
class Style:
    # Takes a Slice, and gives the body, or the body and the headers.
    write: object
    # The query parameter that says where to start, and what it holds: page, page0, offset, offset1, cursor or id.
    reads: str
    kind: str
    takes: dict = field(default_factory=dict)
    total: int | None = None

    def serve(self, api):
        def respond(request, handler):
            given = (request.json if request.body else dict(request.query)).get(self.reads)
            reply = self.write(Slice(self.find_start(given), f"{api.url}/rows"))
            body, headers = reply if isinstance(reply, tuple) else (reply, {})
            handler.reply(body, headers={name: value for name, value in headers.items() if value is not None})

        api.fallback = respond

    def find_start(self, given):
        if given is None:
            return 0
        number = int(given.removeprefix("c+").removesuffix("/=") if self.kind == "cursor" else given)
        return {"page": (number - 1) * SIZE, "page0": number * SIZE, "offset1": number - 1}.get(self.kind, number)


def link_header(s):
    links = [f'<{s.url}?page=1>; rel="first"', s.more and f'<{s.url}?page={s.number + 1}>; title="a, b"; rel="next"']
    return {"Link": ", ".join(filter(None, links))}


def present(**members):
    return {name: value for name, value in members.items() if value is not None}


LINKED = Style(lambda s: (s.rows, link_header(s) | {"X-Total-Count": "23"}), "page", "page", {"page": NUMBER}, 23)
CURSORS = Style(lambda s: {"rows": s.rows, "next_cursor": s.cursor}, "cursor", "cursor", {"cursor": TEXT})
BARE = Style(lambda s: s.rows, "page", "page", {"page": NUMBER})
STYLES = {
    "a Link and a total": LINKED,
    "a Link, and no parameters": Style(lambda s: (s.rows, link_header(s)), "page", "page"),
    "headers with numbers": Style(
        lambda s: (s.rows, {"X-Next-Page": s.number + 1 if s.more else "", "X-Total": "23", "X-Page": s.number}),
        *("page", "page", {"page": NUMBER}, 23),
    ),
    "a count of pages in a header": Style(
        lambda s: (s.rows, {"X-WP-TotalPages": "3", "X-Page": s.number}), "page", "page", {"page": NUMBER}
    ),
    "Content-Range": Style(
        lambda s: (s.rows, {"Content-Range": f"{s.start}-{s.end - 1}/23"}), "offset", "offset", {"offset": NUMBER}, 23
    ),
    "a cursor in a header": Style(
        lambda s: (s.rows, {"X-Next-Cursor": s.cursor}), "cursor", "cursor", {"cursor": TEXT}
    ),
    "Django REST framework": Style(
        lambda s: {"count": 23, "next": s.link(f"offset={s.end}"), "results": s.rows}, "offset", "offset", {}, 23
    ),
    "OData": Style(
        lambda s: present(**{"@odata.count": 23, "value": s.rows, "@odata.nextLink": s.link(f"$skiptoken={s.end}")}),
        *("$skiptoken", "offset", {}, 23),
    ),
    "JSON:API": Style(
        lambda s: {"data": s.rows, "included": ROWS, "links": {"next": s.link(f"page%5Bnumber%5D={s.number + 1}")}},
        *("page[number]", "page"),
    ),
    "HAL": Style(
        lambda s: {
            "_embedded": {"orders": s.rows},
            "_links": present(self={"href": "/rows"}, next={"href": f"/rows?page={s.number}"} if s.more else None),
            "page": {"size": 10, "totalElements": 23, "totalPages": 3, "number": s.number - 1},
        },
        *("page", "page0", {}, 23),
    ),
    "links as a list": Style(
        lambda s: {"data": s.rows, "links": [{"rel": "next", "href": s.link(f"offset={s.end}")}] * s.more},
        *("offset", "offset"),
    ),
    "Spring": Style(
        lambda s: {"content": s.rows, "number": s.number - 1, "totalElements": 23, "totalPages": 3},
        *("page", "page0", {"page": NUMBER}, 23),
    ),
    "next_cursor": CURSORS,
    "Slack": Style(
        lambda s: {"ok": True, "members": s.rows, "response_metadata": {"next_cursor": s.cursor or ""}},
        *("cursor", "cursor", {"cursor": TEXT}),
    ),
    "Google": Style(
        lambda s: present(files=s.rows, nextPageToken=s.cursor), "pageToken", "cursor", {"pageToken": TEXT}
    ),
    "Square": Style(lambda s: present(customers=s.rows, cursor=s.cursor), "cursor", "cursor", {"cursor": TEXT}),
    "Box": Style(lambda s: {"entries": s.rows, "next_marker": s.cursor}, "marker", "cursor", {"marker": TEXT}),
    "Airtable": Style(lambda s: present(records=s.rows, offset=s.cursor), "offset", "cursor", {"offset": TEXT}),
    "Chargebee": Style(lambda s: present(list=s.rows, next_offset=s.cursor), "offset", "cursor", {"offset": TEXT}),
    "HubSpot": Style(
        lambda s: present(results=s.rows, paging={"next": {"after": s.cursor}} if s.more else None),
        *("after", "cursor", {"after": TEXT}),
    ),
    "Reddit": Style(lambda s: {"data": {"children": s.rows, "after": s.cursor}}, "after", "cursor", {"after": TEXT}),
    "Stripe": Style(lambda s: {"data": s.rows, "has_more": s.more}, "starting_after", "id", {"starting_after": TEXT}),
    "Relay": Style(
        lambda s: {
            "data": {"all": {"edges": s.rows, "pageInfo": {"hasNextPage": s.more, "endCursor": f"c+{s.end}/="}}}
        },
        *("cursor", "cursor", {"cursor": TEXT}),
    ),
    "Jira": Style(
        lambda s: {"startAt": s.start, "maxResults": 10, "total": 23, "issues": s.rows, "warningMessages": []},
        *("startAt", "offset", {"startAt": NUMBER}, 23),
    ),
    "SCIM": Style(
        lambda s: {"totalResults": 23, "startIndex": s.start + 1, "Resources": s.rows, "schemas": ["list"]},
        *("startIndex", "offset1", {"startIndex": NUMBER}, 23),
    ),
    "Laravel": Style(
        lambda s: {"data": s.rows, "meta": {"current_page": s.number, "last_page": 3, "total": 23}},
        *("page", "page", {"page": NUMBER}, 23),
    ),
    "a count of the page alone": Style(
        lambda s: {"count": len(s.rows), "items": s.rows}, "skip", "offset", {"skip": NUMBER}
    ),
    "no sign, pages from 1": BARE,
    "no sign, pages from 0": Style(lambda s: s.rows, "page", "page0", {"page": NUMBER}),
    "no sign, an offset": Style(lambda s: s.rows, "offset", "offset", {"offset": NUMBER}),
}
