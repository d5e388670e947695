from django.contrib.admin.apps import SimpleAdminConfig


class AdminConfig(SimpleAdminConfig):
    """Leaves it to config/urls.py to load the apps' admin, which a process that serves no page can do without."""

    default_site = "apps.core.admin.site.OperatorSite"
