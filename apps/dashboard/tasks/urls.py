from django.urls import path

from apps.dashboard.tasks import views

urlpatterns = [
    path("agents/<slug:name>/tasks/", views.index, name="agent_tasks"),
    path("agents/<slug:name>/tasks/edit/", views.edit, name="agent_task"),
]
