from django.urls import path

from apps.dashboard.approvals import views

urlpatterns = [
    path("approvals/", views.index, name="approvals"),
    path("approvals/<uuid:call_id>/", views.decide, name="decide_approval"),
]
