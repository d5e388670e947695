"""Sign-up and sign-in (django-allauth)."""

ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]

LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "dashboard:start"
