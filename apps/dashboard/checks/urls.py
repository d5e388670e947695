from django.urls import include, path

from apps.dashboard.checks import views

pages = [
    path("", views.index, name="agent_checks"),
    path("new/", views.edit, name="new_check"),
    path("<int:check_id>/", views.edit, name="check"),
    path("<int:check_id>/delete/", views.delete, name="delete_check"),
    path("runs/", views.start_run, name="start_check_run"),
    path("runs/<int:run_id>/", views.show_run, name="check_run"),
]

urlpatterns = [path("agents/<slug:name>/checks/", include(pages))]
