"""Links that sign someone in once, for whoever has the server's command line."""

from datetime import timedelta

from django.core import signing
from django.urls import reverse
from django.utils import timezone

from apps.core.errors import Refused
from apps.tenants.models import User

LIFETIME = timedelta(hours=12)
SALT = "sign-in link"


def make_sign_in_path(user: User) -> str:
    """Works until the user next signs in, by this link or any other way."""
    last_login = User.objects.values_list("last_login", flat=True).get(pk=user.pk)
    token = signing.dumps([user.pk, last_login and last_login.isoformat()], salt=SALT)
    # Terminals end a link at a colon.
    return reverse("sign_in_link", args=[token.replace(":", ".")])


def redeem_sign_in_token(token: str) -> User:
    message = "This sign-in link has been used or has expired. Start `callboard demo` again for a new one."
    refusal = Refused("bad_sign_in_link", message, status=403)
    try:
        pk, last_login = signing.loads(token.replace(".", ":"), salt=SALT, max_age=LIFETIME)
    except signing.BadSignature:
        raise refusal from None
    # One statement, so that of two requests at once only one gets in.
    if not User.objects.filter(pk=pk, last_login=last_login).update(last_login=timezone.now()):
        raise refusal
    return User.objects.get(pk=pk)
