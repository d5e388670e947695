from django.urls import path

from apps.dashboard.hosted_models import views

urlpatterns = [
    path("models/", views.index, name="models"),
    path("models/new/", views.edit, name="new_model"),
    path("models/<slug:name>/edit/", views.edit, name="model"),
    path("models/<slug:name>/delete/", views.delete, name="model_delete"),
]
