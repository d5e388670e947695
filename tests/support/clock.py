import time

import pytest

from apps.tenants.metering import allowances


@pytest.fixture
def clock(monkeypatch):
    """The time that limits go by. It stands ten seconds into a day of the future, until a test moves `now`."""

    class Clock:
        now = (int(time.time()) // allowances.DAY + 1) * allowances.DAY + 10

        def time(self):
            return self.now

    monkeypatch.setattr(allowances, "time", clock := Clock())
    return clock
