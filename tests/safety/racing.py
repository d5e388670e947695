"""Sends requests at the same moment, each on a connection of its own, and notes what each did."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field

from django.db import connection
from django.test import Client

TOKEN = re.compile(r'name="csrfmiddlewaretoken" value="(\w+)"')
# The first statement with which a request could hold another up.
TAKES_A_LOCK = re.compile(r"\s*(?:BEGIN|INSERT|UPDATE|DELETE)|.* FOR (?:NO KEY )?UPDATE", re.S)
WRITE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) "?(\w+)')
OWN_TABLE = "core_seenrequest"


@dataclass
class Sent:
    response: object = None
    # Apart from those that record the request itself.
    queries: int = 0
    written: set = field(default_factory=set)

    @property
    def seen(self):
        """All that the browser gets of it."""
        response = self.response
        cookies = {name: cookie.value for name, cookie in response.cookies.items()}
        return response.status_code, response.get("Location"), response.get("HX-Redirect"), self.text, cookies


def send(request, before_locking=lambda: None, *, after_queries=0):
    sent, hooks = Sent(), [before_locking]

    def watch(execute, sql, *more):
        if hooks and TAKES_A_LOCK.match(sql) and sent.queries >= after_queries:
            hooks.pop()()
        if OWN_TABLE not in sql and not sql.startswith(("BEGIN", "SAVEPOINT", "RELEASE")):
            sent.queries += 1
            sent.written.update(WRITE.findall(sql)[:1])
        return execute(sql, *more)

    try:
        with connection.execute_wrapper(watch):
            sent.response = request()
            sent.text = sent.response.getvalue().decode()
    finally:
        connection.close()
    return sent


def send_together(*requests):
    """None writes until all have read, which is the order in which a race does harm."""
    barrier = threading.Barrier(len(requests))

    def meet():
        with suppress(threading.BrokenBarrierError):
            barrier.wait(2)

    def run(request):
        try:
            return send(request, meet)
        finally:
            barrier.abort()

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(run, requests))


def send_overtaken(request, other):
    """`other` runs from start to end once `request` has read what it needs, and before it writes."""
    with ThreadPoolExecutor(2) as pool:
        return pool.submit(send, request, lambda: pool.submit(send, other).result(), after_queries=1).result()


class Browser:
    """Posts as a browser does: with a page's token, and the cookies that it has as it sends."""

    def __init__(self, user=None):
        self.client = Client(enforce_csrf_checks=True)
        if user:
            self.client.force_login(user)

    def open(self, path):
        self.token = TOKEN.search(self.client.get(path, follow=True).text)[1]
        return self

    def click(self, path, values=None, **headers):
        """Gives the request, to send any number of times."""
        cookies, values = deepcopy(self.client.cookies), {"csrfmiddlewaretoken": self.token, **(values or {})}

        def request():
            client = Client(enforce_csrf_checks=True, raise_request_exception=False)
            client.cookies = deepcopy(cookies)
            return client.post(path, values, headers={name.replace("_", "-"): v for name, v in headers.items()})

        return request

    def double_click(self, path, values=None, **headers):
        """Gives the page that it ends on. The browser drops one answer, so here that is the one which acted."""
        click = self.click(path, values, **headers)
        first, second = sorted(send_together(click, click), key=lambda sent: -sent.queries)
        assert (second.seen, second.queries) == (first.seen, 0)
        return self.follow(second)

    def follow(self, sent):
        self.client.cookies.update(sent.response.cookies)
        location = sent.response.get("Location") or sent.response.get("HX-Redirect")
        return self.client.get(location, follow=True) if location else sent.response
