import sys

from celery import Celery

import_path = sys.path.copy()
app = Celery("callboard")
# Celery has just put the working folder on the import path, where any file could stand in for a library.
sys.path[:] = import_path

app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(related_name="jobs")
app.set_default()
