from django.urls import path

from apps.dashboard.onboarding import views

urlpatterns = [
    path("tools/<slug:name>/new-agent/", views.new_agent_with, name="new_agent_with"),
    path("templates/<slug:slug>/", views.use_template, name="agent_template"),
]
