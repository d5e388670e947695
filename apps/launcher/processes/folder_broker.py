"""Celery's filesystem broker, for an installation without Redis.

Kombu writes a message in place and reads without a lock, so a worker could take a file that is still empty. So it is
set to write to one folder and to read from another, and a message is moved across once it is whole.
"""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from kombu.exceptions import ChannelError
from kombu.transport import filesystem

# A draft that is not whole by then was left by a full disk, or by a process that was killed.
ABANDONED_SECONDS = 60


class Channel(filesystem.Channel):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        Path(self.data_folder_out).mkdir(parents=True, exist_ok=True)

    def basic_publish(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().basic_publish(*args, **kwargs)
        except ChannelError as error:
            # So that a full disk is known for one.
            raise error.__cause__ or error from None
        # All of them, since a worker that stops writes back the jobs that it had not begun.
        for draft in sorted(Path(self.data_folder_out).iterdir()):
            # Another process may get to it first.
            with suppress(FileNotFoundError):
                self._hand_over(draft)

    def _hand_over(self, draft: Path) -> None:
        try:
            json.loads(draft.read_bytes())
        except ValueError:
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()
        else:
            # Messages are read by name, and Kombu's names keep no order within a millisecond or across a restart.
            draft.rename(Path(self.data_folder_in, f"{time.time_ns()}_{draft.name}"))


class Transport(filesystem.Transport):
    Channel = Channel
