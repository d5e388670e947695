"""Holds large bytes in a file with no name, which takes none of the process's memory and ends with it."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

from apps.core.concurrency.waiting import give_way

CHUNK_BYTES = 2**18


def spool(chunks: Iterable[bytes]) -> IO[bytes]:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        for chunk in chunks:
            file.write(chunk)
            give_way()
        file.seek(0)
    except BaseException:
        file.close()
        raise
    return file


def read_spool(file: IO[bytes]) -> Iterator[bytes]:
    """From its start. The file is closed afterwards."""
    with file:
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
            give_way()
