import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.core.concurrency import aside


@pytest.mark.parametrize("may_write", [False, True])
def test_work_aside_gives_way_to_turns_unless_it_may_hold_their_lock(may_write, monkeypatch):
    steps, (near, far) = [], socket.socketpair()
    monkeypatch.setattr(os, "nice", steps.append)
    monkeypatch.setattr(aside, "_connect", lambda: near)
    with far, ThreadPoolExecutor() as side:
        side.submit(aside.do_work, far)
        assert list(aside.stream_aside(range, 2, may_write=may_write)) == [0, 1]
    assert steps == ([] if may_write and connection.vendor == "sqlite" else [aside.NICENESS])
