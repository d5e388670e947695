from django.contrib import admin
from django.urls import include, path

admin.autodiscover()

handler500 = "apps.dashboard.refusals.render_failure"

urlpatterns = [
    path("", include("apps.api.urls")),
    path("", include("apps.dashboard.accounts.urls")),
    path("admin/", admin.site.urls),
    path("", include("apps.dashboard.urls")),
]
