from apps.checks.admin import hosted_models, deployments, checks, secrets  # noqa: F401, I001 (the order of the side menu)
