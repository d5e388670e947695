"""Forks a side process for each connection, as `serve` starts it: `python -m apps.launcher.processes.forking FD`.

This process loads the site and does nothing else, so a fork inherits no thread and no connection.
"""

import gc
import logging
import os
import socket
import socketserver
import sys
from importlib import import_module
from typing import Any

from django.conf import settings
from django.template.loader import get_template

from apps.core.concurrency.aside import do_work

logger = logging.getLogger("apps.launcher.processes.forking")

FULL_COLLECTION_EVERY = 1000


class ForkingServer(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    # The web processes' lanes are what bounds them.
    max_children = sys.maxsize

    def __init__(self, listener: socket.socket) -> None:
        super().__init__("", socketserver.BaseRequestHandler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener

    def finish_request(self, request: Any, client_address: Any) -> None:
        do_work(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.exception("Work in a side process failed.")


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings.side"
    import_module("config.wsgi")
    # Or each fork would compile the ones that it needs.
    folder = settings.BASE_DIR / "templates"
    for path in folder.rglob("*.html"):
        get_template(str(path.relative_to(folder)))
    gc.freeze()
    # A full collection goes over all of a large import, perhaps under the write lock. Those by bytes are enough.
    gc.set_threshold(*gc.get_threshold()[:2], FULL_COLLECTION_EVERY)
    ForkingServer(socket.socket(fileno=int(sys.argv[1]))).serve_forever()


if __name__ == "__main__":
    main()
