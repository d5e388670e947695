from apps.tenants.admin import workspaces, users, keys, logs  # noqa: F401, I001 (the order of the side menu)
