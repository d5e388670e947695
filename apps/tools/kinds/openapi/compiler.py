import json
import math
import re
from itertools import islice

import msgspec
from django.conf import settings

from apps.core.concurrency.waiting import run_off_loop
from apps.core.errors import Refused
from apps.core.formats.documents import decode_document, load_document
from apps.tools.kinds.base import ReadFile
from apps.tools.kinds.openapi.commands import CommandReader
from apps.tools.kinds.openapi.document import Document, as_mapping, as_text
from apps.tools.kinds.openapi.files import FILE_REFERENCE, Bundler
from apps.tools.kinds.openapi.names import name_commands, spell_name
from apps.tools.kinds.openapi.paths import Operation, list_operations
from apps.tools.kinds.openapi.servers import find_endpoint
from apps.tools.specs import Command, Compiled, ToolSpec

VERSION_KEY = re.compile(r"""(?:openapi|swagger)["']?\s*:""")
# Each command has its own copy of the schemas it needs, so together they can be far larger than the document.
MAX_GROWTH = 2


def compile_document(
    source: str | bytes,
    *,
    name: str = "",
    description: str = "",
    base_url: str = "",
    document_url: str = "",
    read_file: ReadFile | None = None,
) -> Compiled:
    """One command for each operation. `base_url` takes the place of every server that the document names.

    Other files are read from the origin of `document_url` or, without one, through `read_file`.
    """
    text = decode_document(source)
    document = run_off_loop(read_document, text)
    bundler = Bundler(document, document_url=document_url, read_file=read_file, size=len(text))
    if FILE_REFERENCE.search(text) and bundler.bundle():
        text = json.dumps(document.root, indent=1, ensure_ascii=False)
    operations = list(islice(list_operations(document), settings.MAX_OPERATIONS + 1))
    if len(operations) > settings.MAX_OPERATIONS:
        raise Refused(
            "too_many_operations", f"The document has more than the limit of {settings.MAX_OPERATIONS:,} operations."
        )
    if not operations:
        document.where = "paths"
        document.report("The document has no operations to call.")
    endpoint = base_url.strip() or find_endpoint(document, document_url)
    reader = CommandReader(document, endpoint=endpoint.rstrip("/"), is_endpoint_fixed=bool(base_url.strip()))
    commands = run_off_loop(_read_commands, reader, operations)
    info = as_mapping(document.root.get("info"))
    title = as_text(info.get("title"))
    summary = as_text(info.get("summary")) or as_text(info.get("description")).partition("\n\n")[0][:1000]
    return Compiled(
        ToolSpec(
            name=name or spell_name(title).lower()[:64] or "api",
            kind="openapi",
            description=description or summary or title,
            base_url=endpoint,
            commands=commands,
        ),
        problems=tuple(document.problems),
        offered_credentials=reader.security.list_offers(),
        source=text,
        source_url=document_url,
    )


def read_document(text: str) -> Document:
    """Raises Refused unless this is Swagger 2.0 or OpenAPI 3."""
    if text.lstrip().startswith("<"):
        raise Refused("not_openapi", "This is a web page or XML, not an OpenAPI document. Give the JSON or YAML file.")
    repeats: list[str] = []
    # Looked for first, so that no time or memory goes on parsing a large file of something else.
    root = as_mapping(load_document(text, on_repeat=repeats.append)) if VERSION_KEY.search(text) else {}
    version = as_text(root.get("openapi", root.get("swagger")))
    if not version:
        raise Refused("not_openapi", "This is not an OpenAPI document: it has no `openapi` or `swagger` version.")
    if version.partition(".")[0] not in ("2", "3"):
        raise Refused("not_openapi", f"Version {version[:20]} is not supported. Use Swagger 2.0 or OpenAPI 3.0 to 3.2.")
    document = Document(root)
    for repeat in repeats:
        document.report(f"{repeat} The last one counts.")
    return document


def _read_commands(reader: CommandReader, operations: list[Operation]) -> tuple[Command, ...]:
    """With whole schemas if they fit in the limit for a document, else with an equal share of it for each."""
    names = name_commands(reader.document, operations)
    limit = settings.MAX_DOCUMENT_BYTES
    for room, total in ((math.inf, limit), (limit / max(len(operations), 1), MAX_GROWTH * limit)):
        commands = []
        for name, operation in zip(names, operations, strict=True):
            commands.append(reader.read(name, operation, room))
            if (total := total - len(msgspec.json.encode(commands[-1]))) < 0:
                break
        else:
            return tuple(commands)
    raise Refused(
        "document_too_large",
        f"The document's commands come to over the limit of {MAX_GROWTH * limit:,} bytes. Import it in smaller parts.",
    )
