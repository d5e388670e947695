import gzip
import socket
import threading
import time
from ipaddress import ip_address

import pytest

from apps.core import outbound
from apps.core.outbound import Failed, Request, addresses, connections
from tests.support.tls import serve_tls


def resolve_to(monkeypatch, *found):
    """Every name resolves to these addresses. Returns the names that were looked up."""
    asked = []

    def getaddrinfo(host, port, *args, **kwargs):
        asked.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in found]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


def failure_of(request, **options):
    with pytest.raises(Failed) as caught:
        outbound.send(request, **options)
    return caught.value


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.100.100.200", "169.254.169.254"),
        *("168.63.129.16", "192.0.0.192", "224.0.0.1", "255.255.255.255", "198.18.0.1", "::", "::1", "fe80::1"),
        *("fd00:ec2::254", "::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::a9fe:a9fe", "2002:7f00:1::", "2001::1"),
        *("ff02::1", "fec0::1", "64:ff9b:1::1"),
    ],
)
def test_private_addresses_are_not_permitted(address):
    assert not addresses.is_permitted(ip_address(address), "api.example", 443)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:4700::1111", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"])
def test_public_addresses_are_permitted(address):
    assert addresses.is_permitted(ip_address(address), "api.example", 443)


@pytest.mark.parametrize(
    ("entry", "is_permitted"),
    [("10.0.0.0/8", True), ("10.1.2.3:443", True), ("API.example:443", True), ("10.1.2.3:80", False), ("x", False)],
)
def test_the_operator_allows_networks_or_single_ports(settings, entry, is_permitted):
    settings.ALLOWED_NETWORKS = [entry]
    assert addresses.is_permitted(ip_address("10.1.2.3"), "api.example", 443) == is_permitted


def test_one_private_address_among_a_hosts_public_ones_refuses_it(monkeypatch):
    resolve_to(monkeypatch, "93.184.216.34", "10.0.0.1")
    with pytest.raises(Failed, match="CALLBOARD_ALLOWED_NETWORKS"):
        addresses.choose_addresses("api.example", 443, 5)


def test_the_name_is_resolved_once_and_the_judged_address_is_used(monkeypatch, customer_api):
    asked = resolve_to(monkeypatch, "127.0.0.1")
    outbound.send(Request("GET", f"http://api.example:{customer_api.server_port}/"))
    assert asked.count("api.example") == 1
    assert customer_api.last.headers["Host"] == f"api.example:{customer_api.server_port}"


@pytest.mark.parametrize(
    "url", ["file:///notes", "ftp://a.example", "http://", "http://u:p@a.example", "a.example/x", "http://a.example:x"]
)
def test_only_plain_http_urls_have_an_origin(url):
    with pytest.raises(Failed):
        outbound.origin_of(url)


def test_origins_are_spelled_one_way():
    assert outbound.origin_of("HTTPS://Shop.Example:443/a?b=http://c#d") == "https://shop.example"
    assert outbound.origin_of("https://shop.example\\@other.example/") == "https://shop.example"


def test_a_server_that_is_not_allowed_is_never_reached_even_by_redirect(start_api):
    allowed, other = start_api(), start_api(is_allowed=False)
    allowed.answer("GET", "/", status=302, headers={"Location": other.url})
    assert failure_of(Request("GET", other.url)).never_left
    assert failure_of(Request("GET", allowed.url)).code == "address_refused"
    assert not other.received


def test_a_trusted_connection_is_not_reused_for_a_workspace(start_api):
    server = start_api(is_allowed=False)
    assert outbound.send(Request("GET", server.url), is_trusted=True).status == 200
    assert failure_of(Request("GET", server.url)).code == "address_refused"


def test_the_target_is_sent_as_written(customer_api):
    outbound.send(Request("GET", f"{customer_api.url}/a%2fb/c d?f[x]=1|2&p=50%&e=é%41#part"))
    assert customer_api.last.target == "/a%2fb/c%20d?f[x]=1|2&p=50%25&e=%C3%A9%41"


def test_a_header_with_a_line_break_is_not_sent(customer_api):
    failure = failure_of(Request("POST", customer_api.url, {"X-Key": "hidden\r\nX-Other: 1"}))
    assert failure.never_left
    assert "hidden" not in failure.message
    assert not customer_api.received


def test_connections_are_reused_and_cookies_are_not(customer_api):
    ports = []

    def respond(request, handler):
        ports.append(handler.client_address[1])
        handler.reply({"a": 1}, headers={"Set-Cookie": "s=1"})

    customer_api.on("GET", "/", respond)
    for _ in range(3):
        outbound.send(Request("GET", customer_api.url))
    assert len(set(ports)) == 1
    assert "Cookie" not in customer_api.last.headers


def test_credentials_do_not_follow_a_redirect_to_another_origin(start_api):
    first, second = start_api(), start_api()
    first.answer("GET", "/", status=307, headers={"Location": f"{second.url}/?key=s3cret%2Bkey&page=2"})
    headers = {"Authorization": "Bearer t", "X-Key": "k", "Cookie": "c=1", "Accept": "text/csv"}
    outbound.send(Request("GET", first.url, headers, secrets=("s3cret+key",)))
    assert second.last.query == [("page", "2")]
    assert [name for name in headers if name in second.last.headers] == ["Accept"]


def test_a_body_that_holds_a_secret_does_not_follow_a_redirect_to_another_origin(start_api):
    first, second = start_api(), start_api()
    first.answer("POST", "/", status=307, headers={"Location": second.url})
    assert failure_of(Request("POST", first.url, body=b"key=s3cret", secrets=("s3cret",))).code == "bad_redirect"
    assert not second.received


@pytest.mark.parametrize(
    ("method", "status", "then"),
    [("POST", 301, "POST"), ("POST", 302, "GET"), ("DELETE", 302, "GET"), ("PUT", 303, "GET"), ("POST", 308, "POST")],
)
def test_a_redirect_repeats_a_write_only_if_it_was_not_carried_out(customer_api, method, status, then):
    customer_api.answer(method, "/old", status=status, headers={"Location": "/new"})
    outbound.send(Request(method, f"{customer_api.url}/old", body=b"x"))
    assert (customer_api.last.method, customer_api.last.body) == (then, b"" if then == "GET" else b"x")


def test_redirects_end(customer_api):
    customer_api.answer("GET", "/", status=302, headers={"Location": "/"})
    assert failure_of(Request("GET", customer_api.url)).code == "too_many_redirects"
    assert len(customer_api.received) == 6


@pytest.mark.parametrize(
    ("method", "headers", "attempts"), [("GET", {}, 2), ("POST", {}, 1), ("GET", {"Idempotency-Key": "k"}, 1)]
)
def test_only_a_read_is_sent_again_after_a_hang_up(customer_api, method, headers, attempts):
    customer_api.on(method, "/", lambda request, handler: setattr(handler, "close_connection", True))
    assert not failure_of(Request(method, customer_api.url, headers)).never_left
    assert len(customer_api.received) == attempts


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n"])
def test_the_deadline_covers_a_slow_drip(customer_api, start):
    def drip(request, handler):
        handler.wfile.write(start)
        for _ in range(999):
            handler.wfile.write(b"x")
            time.sleep(0.01)

    customer_api.on("GET", "/", drip)
    assert failure_of(Request("GET", customer_api.url), timeout_seconds=0.15).code == "timeout"


def test_the_size_limit_counts_decompressed_bytes(customer_api):
    customer_api.answer("GET", "/", gzip.compress(bytes(200_000)), headers={"Content-Encoding": "gzip"})
    assert outbound.send(Request("GET", customer_api.url)).body == bytes(200_000)
    assert failure_of(Request("GET", customer_api.url), max_bytes=100_000).code == "reply_too_large"


def test_a_reply_that_is_cut_short_is_a_failure(customer_api):
    def cut(request, handler):
        handler.reply(b"abc", headers={"Content-Length": 10})
        handler.close_connection = True

    customer_api.on("POST", "/", cut)
    assert failure_of(Request("POST", customer_api.url)).code == "connection_lost"


def test_tls_checks_the_certificate_against_the_name(monkeypatch, tmp_path, customer_api):
    path = serve_tls(customer_api, "api.example", tmp_path)
    resolve_to(monkeypatch, "127.0.0.1")
    right, wrong = (Request("POST", f"https://{host}.example:{customer_api.server_port}/") for host in ("api", "other"))

    assert failure_of(right).code == "tls_failed"
    connections._get_tls_context().load_verify_locations(path)
    assert outbound.send(right).body == b'{"ok": true}'
    assert failure_of(wrong).never_left
    assert len(customer_api.received) == 1


def test_the_deadline_covers_a_slow_name_server(monkeypatch):
    is_over = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: is_over.wait(10) and [])
    with pytest.raises(Failed) as failure:
        outbound.send(Request("POST", "http://slow.example/"), timeout_seconds=0.05)
    is_over.set()
    assert (failure.value.code, failure.value.never_left) == ("timeout", True)


def test_the_environment_gives_no_proxy_password_or_authority(monkeypatch, tmp_path, start_api):
    plain, secure, proxy = start_api(), start_api(), start_api()
    (netrc := tmp_path / "netrc").write_text("default login operator password hidden")
    monkeypatch.setenv("NETRC", str(netrc))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(serve_tls(secure, "api.example", tmp_path)))
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.url)
    monkeypatch.setenv("no_proxy", "")
    resolve_to(monkeypatch, "127.0.0.1")
    outbound.send(Request("GET", plain.url))
    assert "Authorization" not in plain.last.headers
    assert failure_of(Request("GET", f"https://api.example:{secure.server_port}/")).code == "tls_failed"
    assert not proxy.received


def test_a_key_in_the_url_is_not_logged(caplog, customer_api):
    caplog.set_level("DEBUG", "urllib3")
    caplog.set_level("DEBUG")
    outbound.send(Request("GET", f"{customer_api.url}/hidden?key=hidden"))
    assert customer_api.address in caplog.text
    assert "hidden" not in caplog.text


@pytest.mark.parametrize("body", [None, b"", b"abc", bytearray(b"abc")])
def test_a_body_goes_with_its_length_and_the_given_headers(customer_api, body):
    outbound.send(Request("POST", customer_api.url, {"user-agent": "Mine", "X-Name": " Zoë"}, body))
    headers = customer_api.last.headers
    assert (customer_api.last.body, headers["Content-Length"]) == (body or b"", str(len(body or b"")))
    assert (headers.get_all("User-Agent"), headers["X-Name"].encode("latin-1").decode()) == (["Mine"], "Zoë")
    assert "Transfer-Encoding" not in headers
    assert "Content-Type" not in headers


def test_the_size_limit_covers_the_body_of_a_redirect(customer_api):
    customer_api.answer("GET", "/", bytes(2000), status=302, headers={"Location": "/next"})
    assert failure_of(Request("GET", customer_api.url), max_bytes=1000).code == "reply_too_large"
