import re
import shlex

import pytest
from django.core.management import call_command
from django.urls import resolve

from apps.tenants.credentials.keys import authenticate_key
from tests.support.manual import DOCS


@pytest.fixture
def manual():
    return (DOCS / "team.md").read_text()


def test_the_commands_run(manual, workspace):
    [create] = re.findall(r"^callboard (.+)", manual, re.M)
    [rotate] = re.findall(r"Run `callboard (key .+?)`", (DOCS / "deployment.md").read_text())
    token, rotated = (call_command(*shlex.split(line)) for line in (create, rotate))
    assert authenticate_key(token).name == "Shop back end"
    assert rotated.startswith("Encrypted")


def test_the_settings_take_effect(manual, set_environment, settings, client):
    set_environment(**dict(shlex.split(line)[0].split("=") for line in re.findall(r"^export (.+)", manual, re.M)))
    assert (settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS) == ("smtp.example.com", 587, True)
    assert settings.DEFAULT_FROM_EMAIL == "Callboard <bots@example.com>"
    assert "Continue with Example ID" in client.get("/accounts/login/").text
    assert resolve(re.search(r"`PUBLIC_URL(/.+?)`", manual)[1]).url_name == "openid_connect_callback"
