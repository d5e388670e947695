from django.urls import URLPattern, URLResolver, include, path, re_path

from apps.dashboard.embed import views

environment_pages = [
    path("", views.edit, name="agent_embed"),
    path("audience/", views.set_audience, name="agent_embed_audience"),
    path("waive/", views.waive, name="agent_embed_waive"),
    path("retire-secret/", views.retire_secret, name="agent_embed_retire_secret"),
    path("remove/", views.remove, name="agent_embed_remove"),
]

embed_pages: list[URLPattern | URLResolver] = [
    path("", views.edit, name="agent_embed"),
    re_path(r"^(?P<environment>staging|production)/", include(environment_pages)),
]

urlpatterns = [path("agents/<slug:name>/embed/", include(embed_pages))]
