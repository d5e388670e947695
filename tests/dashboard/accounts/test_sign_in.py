import os
import re
import subprocess
import sys
from datetime import timedelta

import pytest
from django.test import Client

from apps.tenants.models import User
from apps.tenants.people import sign_in_links
from apps.tenants.people.sign_in_links import make_sign_in_path
from tests.support.members import PASSWORD, is_signed_in, sign_in


def test_the_address_may_be_typed_in_any_case(client, workspace):
    assert sign_in(client, " Owner@ACME.example").request["PATH_INFO"] == "/w/acme/"


def test_guessing_a_password_is_throttled(client, workspace):
    for _ in range(5):
        assert "not correct" in sign_in(client, "owner@acme.example", "a guess").text
    assert "Too many failed" in sign_in(client, "owner@acme.example").text
    assert not is_signed_in(client)


def test_behind_a_proxy_one_address_does_not_throttle_another(client, workspace, set_environment):
    set_environment(CALLBOARD_PUBLIC_URL="https://bots.example")
    for number in range(11):
        page = sign_in(client, f"{number}@acme.example", headers={"X-Forwarded-For": "192.0.2.1"})
    assert "Too many failed" in page.text
    sign_in(client, "owner@acme.example", headers={"X-Forwarded-For": "192.0.2.2"})
    assert is_signed_in(client)


def test_admin_has_no_sign_in_form_of_its_own(client):
    User.objects.create_superuser("operator@acme.example", PASSWORD)
    answer = client.post("/admin/login/?next=/admin/", {"username": "operator@acme.example", "password": PASSWORD})
    assert answer.url == "/accounts/login/?next=%2Fadmin%2F"
    assert not is_signed_in(client)
    assert client.post(answer.url, {"login": "operator@acme.example", "password": PASSWORD}).url == "/admin/"


def test_a_sign_in_link_works_once(client, owner, workspace):
    path = make_sign_in_path(owner)
    assert client.get(path, follow=True).request["PATH_INFO"] == "/w/acme/"
    assert client.get(path).url == "/"
    stranger = Client()
    assert stranger.get(path).status_code == 403
    assert not is_signed_in(stranger)


def test_a_new_link_works_after_an_old_one_was_used(owner):
    for client in Client(), Client():
        client.get(make_sign_in_path(owner))
        assert is_signed_in(client)


def test_a_sign_in_link_expires(client, owner, monkeypatch):
    monkeypatch.setattr(sign_in_links, "LIFETIME", timedelta(seconds=-1))
    assert "expired" in client.get(make_sign_in_path(owner)).text
    assert not is_signed_in(client)


def test_a_link_cut_short_is_refused(client, owner):
    assert client.get(make_sign_in_path(owner)[:-3] + "/").status_code == 403


def test_a_link_does_not_sign_in_a_deactivated_user(client, owner):
    User.objects.update(is_active=False)
    client.get(make_sign_in_path(owner))
    assert not is_signed_in(client)


def test_a_password_is_reset_by_mail(client, owner, with_mail, mailoutbox):
    client.post("/accounts/password/reset/", {"email": owner.email})
    form_url = client.get(re.search(r"http://\S+", mailoutbox[0].body)[0]).url
    client.post(form_url, {"password1": "another long one", "password2": "another long one"})
    sign_in(client, owner.email, "another long one")
    assert is_signed_in(client)


def test_without_mail_password_reset_says_whom_to_ask(client, owner):
    assert "callboard changepassword" in client.post("/accounts/password/reset/", {"email": owner.email}).text


@pytest.mark.parametrize(("public_url", "is_clean"), [("https://bots.example", True), ("", False)])
def test_the_deployment_check_is_clean_once_the_public_url_is_https(settings, tmp_path, public_url, is_clean):
    check = subprocess.run(
        [sys.executable, settings.BASE_DIR / "manage.py", "check", "--deploy", "--fail-level", "WARNING"],
        env={**os.environ, "CALLBOARD_HOME": str(tmp_path), "CALLBOARD_PUBLIC_URL": public_url},
        capture_output=True,
        text=True,
    )
    assert (check.returncode == 0) == is_clean, check.stderr
    assert (tmp_path / "keys.json").stat().st_mode & 0o777 == 0o600
