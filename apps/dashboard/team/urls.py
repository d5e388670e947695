from django.urls import path

from apps.dashboard.team import audit, keys, members, secrets, workspaces

urlpatterns = [
    path("team/", members.team, name="team"),
    path("team/leave/", members.leave, name="leave_workspace"),
    path("team/<int:pk>/role/", members.set_role, name="set_role"),
    path("team/<int:pk>/remove/", members.remove, name="remove_member"),
    path("team/invitations/<int:pk>/withdraw/", members.withdraw, name="withdraw_invitation"),
    path("keys/", keys.api_keys, name="api_keys"),
    path("keys/<int:pk>/revoke/", keys.revoke, name="revoke_api_key"),
    path("secrets/", secrets.secrets, name="secrets"),
    path("secrets/<int:pk>/", secrets.replace, name="replace_secret"),
    path("secrets/<int:pk>/delete/", secrets.delete, name="delete_secret"),
    path("audit/", audit.audit_log, name="audit_log"),
    path("settings/", workspaces.edit, name="workspace_settings"),
    path("settings/delete/", workspaces.delete, name="delete_workspace"),
]
