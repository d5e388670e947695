from django.urls import URLPattern, URLResolver, include, path

from apps.dashboard import home

app_name = "dashboard"

workspace_pages: list[URLPattern | URLResolver] = [
    path("", home.home, name="home"),
]

urlpatterns = [
    path("", home.start, name="start"),
    path("w/<slug:workspace>/", include(workspace_pages)),
]
