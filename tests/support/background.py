from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection


@pytest.fixture
def in_background():
    def run(function):
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        yield lambda *call, **options: pool.submit(run, partial(*call, **options))
