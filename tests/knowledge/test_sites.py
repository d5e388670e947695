from datetime import timedelta

import pytest
from django.utils import timezone

from apps.knowledge.crawling import readings
from apps.knowledge.jobs import sweep_knowledge
from apps.knowledge.models import Passage, Source

SOURCES = "agents/support/knowledge/"
HTML = {"Content-Type": "text/html"}
FRAME = "<header><h1><a href=/>Zebra shop</a></h1></header><nav>Zebra menu</nav>"


def publish(site, path, title, body):
    text = f"<title>{title}</title>{FRAME}<h1>{title}</h1>{body}<footer>Zebra footer</footer>".encode()
    etag = f'"{hash(text)}"'

    def reply(request, handler):
        is_same = request.headers.get("If-None-Match") == etag
        handler.reply(None if is_same else text, status=304 if is_same else 200, headers=HTML | {"ETag": etag})

    site.on("GET", path, reply)


@pytest.fixture
def site(customer_api):
    customer_api.fallback = lambda request, handler: handler.reply(status=404)
    links = ("returns", "returns?utm_source=x#top", "app", "lost", "private/pay", "../blog", "/helpers", "moved")
    publish(customer_api, "/help/", "Help", "".join(f"<p><a href='{each}'>Read on</a></p>" for each in links))
    publish(customer_api, "/help/returns", "Returns", "<h2 id='time'>Deadline</h2><p>Return boots within 45 days.</p>")
    customer_api.answer("GET", "/help/app", b"<div id=root></div><script src=a.js></script>", headers=HTML)
    customer_api.answer("GET", "/help/moved", status=302, headers={"Location": "/blog"})
    customer_api.answer("GET", "/robots.txt", b"User-agent: *\nDisallow: /help/private/")
    return customer_api


@pytest.fixture
def read(api, agent, site, run_jobs):
    """Adds the site, or else reads it again."""

    def run(path="/help/"):
        if source := Source.unscoped.first():
            api("POST", f"{SOURCES}{source.pk}/refresh/")
        else:
            api("POST", SOURCES, {"site": site.url + path})
        run_jobs()
        return api("GET", SOURCES)["results"][0]

    return run


def test_a_site_is_read_under_its_address_and_each_failure_is_named(api, site, read, search):
    source = read()
    assert (source["status"], source["page_count"], source["failed_count"]) == ("ready", 2, 4)
    [found] = search("Can I return boots?")
    assert (found["title"], found["url"]) == ("Returns", f"{site.url}/help/returns#time")
    assert not search("zebra")
    assert not {"/blog", "/helpers", "/help/private/pay"} & {each.path for each in site.received}
    pages = api("GET", f"{SOURCES}{source['id']}/pages/")["results"]
    errors = {page["name"].rpartition("/")[2]: page["error"] for page in pages}
    for name, cause in {"app": "JavaScript", "lost": "404", "pay": "robots.txt", "moved": "redirects"}.items():
        assert cause in errors[name]


def test_a_refresh_keeps_what_is_unchanged_and_picks_up_an_edit(site, read, search):
    read()
    before = list(Passage.unscoped.values_list("pk"))
    read()
    assert list(Passage.unscoped.values_list("pk")) == before
    assert [each for each in site.received if each.path == "/help/returns"][-1].headers["If-None-Match"]
    publish(site, "/help/returns", "Returns", "<p>Return boots within 60 days.</p>")
    read()
    assert [each["text"] for each in search("return boots")] == ["Return boots within 60 days."]


@pytest.mark.parametrize(("path", "status"), [("/help/returns", 503), ("/help/", 404), ("/robots.txt", 500)])
def test_a_failed_refresh_keeps_the_last_good_copy(site, read, search, path, status):
    read()
    site.answer("GET", path, status=status)
    read()
    assert search("return boots")


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_page_that_the_site_drops_is_dropped(site, read, search, is_linked):
    read()
    if is_linked:
        site.answer("GET", "/help/returns", status=410)
    else:
        publish(site, "/help/", "Help", "<p>Welcome.</p>")
    read()
    assert not search("return boots")


def test_a_sitemap_names_the_pages(site, read, search):
    space = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    index = f"<sitemapindex {space}><sitemap><loc>{site.url}/a.xml</loc></sitemap></sitemapindex>"
    site.answer("GET", "/sitemap.xml", index.encode())
    site.answer("GET", "/a.xml", f"<urlset {space}><url><loc> {site.url}/help/returns </loc></url></urlset>".encode())
    assert read("/sitemap.xml")["page_count"] == 1
    assert search("return boots")


def test_a_site_that_the_operator_has_not_allowed_is_never_reached(api, agent, start_api, run_jobs):
    closed = start_api(is_allowed=False)
    api("POST", SOURCES, {"site": closed.url})
    run_jobs()
    assert (Source.unscoped.get().status, closed.received) == ("failed", [])


@pytest.mark.parametrize("status", ["ready", "reading"])
def test_the_sweep_begins_a_due_reading_and_resumes_a_dead_one(site, read, run_jobs, status):
    read()
    past = timezone.now() - timedelta(hours=1)
    Source.unscoped.update(status=status, due_at=past, worked_at=past)
    sweep_knowledge()
    run_jobs()
    assert Source.unscoped.filter(status="ready", due_at__gt=timezone.now()).exists()


def test_a_reading_stops_at_the_limit_of_pages(read, monkeypatch):
    monkeypatch.setattr(readings, "MAX_PAGES", 2)
    source = read()
    assert source["page_count"] + source["failed_count"] == 2
    assert "Only the first" in source["error"]
