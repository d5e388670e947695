import re

from django.test import Client

from apps.tenants.models import User

PASSWORD = "a long password"


def add_member(workspace, role, email=None):
    user = User.objects.create_user(email or f"another.{role}@{workspace.name}.example", PASSWORD)
    return workspace.memberships.create(user=user, role=role)


def client_for(user):
    client = Client()
    client.force_login(user)
    return client


def sign_in(client, email, password=PASSWORD, **request):
    return client.post("/accounts/login/", {"login": email, "password": password}, follow=True, **request)


def sign_up(client, email, password=PASSWORD, **fields):
    return client.post("/accounts/signup/", {"email": email, "password1": password, **fields}, follow=True)


def is_signed_in(client):
    return "_auth_user_id" in client.session


def sign_up_stranger(email, **fields):
    """Returns their browser."""
    sign_up(client := Client(), email, **fields)
    assert is_signed_in(client)
    return client


def find_link(mail):
    return re.search(r"http://\S+", mail.body)[0]
