from django.urls import path

from apps.dashboard.insight import views

urlpatterns = [path("insight/", views.index, name="insight")]
