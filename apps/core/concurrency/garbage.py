"""Has the garbage collector come by bytes too. By itself it counts objects, and a list of a million texts is one."""

import gc

# JSON takes up to twenty times its length once it is parsed.
COLLECT_EVERY_BYTES = 6 * 2**20
LEAST_BYTES = 16_000

_parsed_bytes = 0


def note_parsed(json_bytes: int) -> None:
    """For a value that a row will hold. Related rows refer to each other, so only the collector frees them."""
    global _parsed_bytes
    if json_bytes > LEAST_BYTES:
        _parsed_bytes += json_bytes
        if _parsed_bytes > COLLECT_EVERY_BYTES:
            _parsed_bytes = 0
            gc.collect()
