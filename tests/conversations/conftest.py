import shutil
from contextlib import ExitStack
from functools import cache

import pytest

from benchmarks.conversations import open_api
from tests.support.shared_data import DATA


@pytest.fixture(scope="package")
def get_api():
    """Starts each of the benchmark's APIs when a test first asks for it."""
    with ExitStack() as stack:

        @cache
        def get(name):
            if name == "shop" and not DATA.is_dir():
                pytest.skip("the public test data is not in ../shared/data")
            if name == "gitea" and not shutil.which("gitea"):
                pytest.skip("gitea is not on PATH")
            return stack.enter_context(open_api(name))

        yield get
