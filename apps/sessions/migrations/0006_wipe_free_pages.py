from typing import Any

from django.db import migrations


def wipe_free_pages(apps: Any, schema_editor: Any) -> None:
    """SQLite now blanks what it deletes. What was deleted before may still lie in the file's unused pages."""
    if schema_editor.connection.vendor == "sqlite" and apps.get_model("tenants", "Workspace")._base_manager.exists():
        schema_editor.execute("VACUUM")
        schema_editor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("chat", "0005_drop_turn_texts")]
    operations = [migrations.RunPython(wipe_free_pages, migrations.RunPython.noop)]
