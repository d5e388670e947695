"""Fetches documents, and gathers the files that one refers to into it."""

import posixpath
import re
import time
from typing import Any
from urllib.parse import quote, unquote, urljoin

from django.conf import settings

from apps.core import outbound
from apps.core.concurrency.waiting import run_off_loop
from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.tools.kinds.base import ReadFile
from apps.tools.kinds.openapi.document import Document, as_mapping, as_text, escape, walk

FILES_KEY = "x-callboard-files"
FILE_REFERENCE = re.compile(r"""\$ref["']?\s*:\s*+["']?+[^#]""")
ACCEPT = "application/json, application/yaml, */*;q=0.5"
FETCH_SECONDS = 60


def fetch_document(url: str, *, timeout_seconds: float = FETCH_SECONDS, follow_redirects: bool = True) -> bytes:
    response = outbound.send(
        outbound.Request("GET", url.strip(), {"Accept": ACCEPT}),
        timeout_seconds=timeout_seconds,
        max_bytes=settings.MAX_DOCUMENT_BYTES,
        follow_redirects=follow_redirects,
    )
    if response.status != 200:
        raise Refused(
            "document_unavailable",
            f"{outbound.origin_of(response.url)} answered {response.status} instead of sending the document.",
        )
    return response.body


class Bundler:
    """Copies other files into the document and points references at the copies, so that it stands alone."""

    def __init__(self, document: Document, *, document_url: str, read_file: ReadFile | None, size: int) -> None:
        self.document = document
        self.document_url = document_url
        self.read_file = read_file
        self.spare_bytes = settings.MAX_DOCUMENT_BYTES - size
        self.deadline = time.monotonic() + FETCH_SECONDS
        self.files: dict[str, Any] = dict(as_mapping(document.root.get(FILES_KEY)))
        self.pending = [(document_url, document.root)]

    def bundle(self) -> bool:
        """Returns whether any file was added."""
        root = self.document.root
        identifiers = {as_text(node.get("$id")) for node in walk(root)}
        while self.pending:
            base, content = self.pending.pop()
            for node in walk(content):
                if isinstance(reference := node.get("$ref"), str) and reference not in identifiers:
                    node["$ref"] = self._relocate(reference, base)
        added = {name: content for name, content in self.files.items() if content is not None}
        if added.keys() <= as_mapping(root.get(FILES_KEY)).keys():
            return False
        root[FILES_KEY] = added
        return True

    def _relocate(self, reference: str, base: str) -> str:
        target, _, pointer = reference.partition("#")
        if target in self.document.schemas and not pointer:
            return reference
        name = base
        try:
            name = self._name_file(target, base) if target else base
            if name == self.document_url:
                return f"#{pointer}"
            if name not in self.files:
                self.files[name] = None
                self.files[name] = run_off_loop(load_document, self._read(name), on_repeat=self.document.report)
                self.pending.append((name, self.files[name]))
        except Refused as refusal:
            self.document.report(f"{target} was not read. {refusal.message}")
            name = target
        if self.spare_bytes < 0:
            raise Refused(
                "document_too_large",
                f"With its other files, the document is over the limit of {settings.MAX_DOCUMENT_BYTES:,} bytes.",
            )
        return reference if self.files.get(name) is None else f"#/{FILES_KEY}/{quote(escape(name))}{pointer}"

    def _name_file(self, target: str, base: str) -> str:
        if self.document_url:
            try:
                url = urljoin(base, target)
            except ValueError:
                raise Refused("bad_reference", "It is not a URL.") from None
            if outbound.origin_of(url) != outbound.origin_of(self.document_url):
                raise Refused("bad_reference", "A document may refer only to its own host.")
            return url
        path = posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(target).replace("\\", "/")))
        # A workspace file's reader takes ~ for the home folder.
        if ":" in path or path.startswith("~") or path.split("/")[0] in ("", ".."):
            raise Refused("bad_reference", "A document may refer only to files in its own folder.")
        return path

    def _read(self, name: str) -> bytes:
        if self.document_url:
            if (seconds_left := self.deadline - time.monotonic()) <= 0:
                raise Refused("timeout", f"The document's files took over {FETCH_SECONDS} seconds to fetch.")
            data = fetch_document(name, timeout_seconds=seconds_left, follow_redirects=False)
        elif self.read_file:
            data = self.read_file(name)
        else:
            raise Refused("bad_reference", "Give it together with the document.")
        self.spare_bytes -= len(data)
        return data
