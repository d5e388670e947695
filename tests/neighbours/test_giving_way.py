"""What lets other requests run on gevent's loop. In a process of its own, since gevent's patches cannot be undone."""

import subprocess
import sys

from django.conf import settings

UNDER_GEVENT = """
from gevent import monkey; monkey.patch_all()
import gevent, time
from django.conf import settings
from django.contrib.auth import hashers
from apps.core.concurrency.waiting import give_way
from config.settings.sign_in import PASSWORD_HASHERS
settings.configure(PASSWORD_HASHERS=PASSWORD_HASHERS)

def lets_another_run(work):
    time.sleep(0.01)
    other = gevent.spawn(int)
    work(other)
    return other.ready()

def long_work(other):
    deadline = time.monotonic() + 20
    while not other.ready() and time.monotonic() < deadline:
        give_way()

stored = hashers.PBKDF2PasswordHasher().encode("word", "salt", 1000)
def sign_in(other):
    assert hashers.check_password("word", stored)

print([lets_another_run(work) for work in (long_work, lambda other: give_way(), sign_in)])
"""


def test_long_work_and_a_password_let_others_run_and_short_work_waits_for_nobody():
    output = subprocess.check_output([sys.executable, "-c", UNDER_GEVENT], cwd=settings.BASE_DIR, text=True)
    assert output == "[True, False, True]\n"
