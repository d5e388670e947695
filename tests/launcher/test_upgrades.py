"""A later Callboard, whose newest migration is slow enough to report its progress and cannot be reversed."""

import shutil

import pytest

from tests.formats.released import Released, connect
from tests.support.processes import MANAGE

MIGRATION = """
import sys

from django.db import migrations, models


def report(apps, editor):
    print(f"Moved {apps.get_model('tenants', 'Workspace').objects.count()} workspaces.", file=sys.stderr)


class Migration(migrations.Migration):
    dependencies = [("tenants", "0001_initial")]
    operations = [
        migrations.CreateModel("Later", [("id", models.BigAutoField(primary_key=True))]),
        migrations.RunPython(report),
    ]
"""


@pytest.fixture
def later(callboard, tmp_path):
    for name in ("apps", "config", "static"):
        shutil.copytree(MANAGE.with_name(name), tmp_path / "later" / name)
    (migrations := tmp_path / "later/apps/launcher/migrations").mkdir()
    (migrations / "__init__.py").touch()
    (migrations / "0001_later.py").write_text(MIGRATION)
    callboard.manage = shutil.copy(MANAGE, tmp_path / "later")
    return callboard


def test_an_upgrade_shows_its_progress(later):
    is_postgresql = bool(later.settings["DATABASE_URL"])
    Released("postgresql" if is_postgresql else "sqlite").lay_out(later)
    # Any command migrates SQLite.
    assert "Moved 4 workspaces." in later.run(*(["migrate"] if is_postgresql else ["export", "acme"])).stderr


def test_an_older_backup_restores_into_a_migrated_database_and_leaves_other_tables_alone(later):
    later.run("migrate")
    with connect(later) as database:
        database.execute("CREATE TABLE someone_elses AS SELECT 1 AS kept")
    assert "Moved 4 workspaces." in later.run("restore", Released("sqlite").folder / "backup.gz").stderr
    with connect(later) as database:
        assert database.execute("SELECT kept FROM someone_elses").fetchall() == [(1,)]
        assert database.execute("SELECT count(*) FROM tenants_workspace").fetchone() == (4,)
