"""Outside the `dashboard` namespace, because django-allauth finds its pages by bare name."""

from allauth.account.decorators import secure_admin_login
from django.contrib import admin
from django.urls import include, path

from apps.dashboard.accounts import views

urlpatterns = [
    # Admin's own form would skip throttling and the second factor.
    path("admin/login/", secure_admin_login(admin.site.login)),
    path("accounts/link/<str:token>/", views.sign_in_by_link, name="sign_in_link"),
    path("accounts/invitation/<slug:token>/", views.open_invitation, name="open_invitation"),
    path("accounts/email/", views.manage_email),
    path("accounts/confirm-email/<str:key>/", views.confirm_email),
    path("accounts/2fa/totp/activate/", views.activate_two_factor),
    path("accounts/password/reset/", views.reset_password),
    path("accounts/oidc/<slug:provider_id>/login/", views.start_single_sign_on),
    path("accounts/", include("allauth.urls")),
]
