import runpy

import pytest

from apps.tenants.models import Installation


@pytest.fixture(autouse=True)
def use_database(db):
    """Every page here reads the session."""


@pytest.fixture
def closed_sign_up():
    Installation(is_sign_up_open=False).save()


@pytest.fixture
def set_environment(settings, monkeypatch):
    """Applies the sign-in settings that these environment variables lead to. Mail still goes to the test outbox."""

    def apply(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        for name, value in runpy.run_path(settings.BASE_DIR / "config/settings/sign_in.py").items():
            if name.isupper() and name not in ("EMAIL_BACKEND", "PASSWORD_HASHERS"):
                setattr(settings, name, value)

    return apply


@pytest.fixture
def with_mail(set_environment):
    set_environment(EMAIL_URL="smtp://127.0.0.1:2525")


@pytest.fixture
def public(settings):
    settings.PUBLIC_URL = "http://bots.example"


@pytest.fixture
def open_to_strangers(public, with_mail):
    Installation(is_sign_up_open=True).save()
