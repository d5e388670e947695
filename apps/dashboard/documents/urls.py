from django.urls import path

from apps.dashboard.documents import views

urlpatterns = [
    path("agents/<slug:name>/documents/", views.index, name="agent_documents"),
    path("agents/<slug:name>/documents/new/", views.edit, name="agent_new_document"),
    path("agents/<slug:name>/documents/<int:pk>/", views.edit, name="agent_document"),
    path("agents/<slug:name>/documents/<int:pk>/delete/", views.delete, name="agent_delete_document"),
]
