from django.urls import path

from apps.dashboard.limits import views

urlpatterns = [
    path("limits/", views.edit, name="limits"),
    path("limits/visitor/", views.visitor_data, name="visitor_data"),
]
