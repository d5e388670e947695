from apps.checks.admin import deployments, checks  # noqa: F401, I001 (the order of the side menu)
