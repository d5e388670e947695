from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate

from apps.core.database.outages import replace_closed_connection
from apps.core.database.sqlite_waits import take_over_waiting
from apps.core.database.triggers import drop_triggers, install_triggers


class CoreConfig(AppConfig):
    name = "apps.core"

    def ready(self) -> None:
        connection_created.connect(replace_closed_connection)
        connection_created.connect(take_over_waiting)
        # Django sends these once for each app that has models.
        pre_migrate.connect(drop_triggers, sender=self)
        post_migrate.connect(install_triggers, sender=self)
