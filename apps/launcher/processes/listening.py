import errno
import re
import socket
from argparse import ArgumentParser

from apps.core.errors import Refused

DEFAULT_BIND = "127.0.0.1:8000"
BIND = re.compile(r"(?:(?:\[(?P<ipv6>.+)\]|(?P<host>[^:]*)):)?(?P<port>\d{1,5})")


def add_bind_option(parser: ArgumentParser) -> None:
    parser.add_argument("--bind", default=DEFAULT_BIND, metavar="HOST:PORT", help=f"Default: {DEFAULT_BIND}.")


def listen(bind: str) -> socket.socket:
    """Opens HOST:PORT. With no host it is loopback, and with port 0 any free port."""
    if not (match := BIND.fullmatch(bind.strip())) or int(match["port"]) > 65535:
        raise Refused("bad_bind", f"--bind takes HOST:PORT, such as {DEFAULT_BIND}.")
    address = (match["ipv6"] or match["host"] or "127.0.0.1", int(match["port"]))
    try:
        return socket.create_server(address, family=socket.AF_INET6 if match["ipv6"] else socket.AF_INET, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"Port {address[1]} is in use. Stop the program that has it, or choose another with --bind."
            raise Refused("port_in_use", message) from None
        raise Refused("bad_bind", f"Cannot listen on {bind}: {error.strerror}.") from None


def find_url(listener: socket.socket) -> str:
    """Where a browser on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
