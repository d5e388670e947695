from django.urls import path

from apps.dashboard.rules import views

urlpatterns = [
    path("agents/<slug:name>/rules/", views.index, name="agent_rules"),
    path("agents/<slug:name>/rules/edit/", views.edit, name="agent_rule"),
]
