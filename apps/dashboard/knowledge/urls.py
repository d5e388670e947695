from django.urls import path

from apps.dashboard.knowledge import views

KNOWLEDGE = "agents/<slug:name>/knowledge"

urlpatterns = [
    path(f"{KNOWLEDGE}/", views.index, name="agent_knowledge"),
    path(f"{KNOWLEDGE}/site/", views.add_site, name="agent_add_site"),
    path(f"{KNOWLEDGE}/files/", views.add_files, name="agent_add_files"),
    path(f"{KNOWLEDGE}/answer/", views.answer, name="agent_answer_gap"),
    path(f"{KNOWLEDGE}/<int:pk>/", views.show, name="agent_source"),
    path(f"{KNOWLEDGE}/<int:pk>/refresh/", views.refresh, name="agent_refresh_source"),
    path(f"{KNOWLEDGE}/<int:pk>/delete/", views.delete, name="agent_delete_source"),
    path(f"{KNOWLEDGE}/<int:pk>/pages/<int:page_pk>/delete/", views.delete_file, name="agent_delete_page"),
]
