from django.urls import path

from apps.dashboard.gallery import views

urlpatterns = [
    path("tools/~new/integration/", views.show_gallery, name="gallery"),
    path("tools/~new/integration/<slug:provider>/", views.add_integration, name="new_integration"),
    path("tools/~new/system/", views.add_system_tool, name="new_system_tool"),
    path("tools/~new/script/", views.edit_script, name="new_script"),
    path("tools/~new/mcp/", views.edit_server, name="new_mcp_tool"),
    path("tools/<slug:name>/script/", views.edit_script, name="tool_script"),
    path("tools/<slug:name>/server/", views.edit_server, name="tool_server"),
]
