"""Fills an empty installation, and writes it out in each of its forms."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys

import conversations
import recording
from agents import add_agents, add_check_runs
from apps.launcher.database import open_database
from django.conf import settings
from django.db import connection
from django.test.utils import setup_test_environment
from django.utils import timezone
from people import add_people
from stand_in import StandIn

from apps.checks.runs import hash_draft
from config.celery import app
from tests.support.api_client import ApiClient


def write_format(root):
    setup_test_environment()
    # The tests' helpers have renamed the queue, and the jobs left in it have to be the product's own.
    app.conf.task_default_queue = "celery"
    app.autodiscover_tasks(settings.INSTALLED_APPS, force=True)
    open_database(is_migrated=True)
    server = StandIn()
    settings.MODEL_URL, settings.ALLOWED_NETWORKS, settings.USE_EMBEDDINGS = server.url, [server.address], False
    # The write that is left under way must not time out while the files are written.
    settings.CALL_TIMEOUT_SECONDS = 300
    recorded = _fill(server)

    shutil.rmtree(folder := root / connection.vendor, ignore_errors=True)
    folder.mkdir(parents=True)
    _compress(folder / "recorded.json.gz", json.dumps(recorded, ensure_ascii=False, indent=1).encode())
    shutil.copy(settings.DATA_DIR / "keys.json", folder)
    (folder / "acme.yaml").write_bytes(_run("export", "acme"))
    _run("backup", folder / "backup.gz")
    backup = gzip.decompress((folder / "backup.gz").read_bytes()).decode()
    assert all(backup.count(time) == 1 for *_, time in recorded["deadlines"])
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM INTO %s", [str(copy := settings.DATA_DIR / "copy")])
        _compress(folder / "callboard.sqlite3.gz", copy.read_bytes())
    else:
        options = ["--no-owner", "--no-privileges", "--rows-per-insert=100"]
        dump = subprocess.check_output(["pg_dump", *options, os.environ["DATABASE_URL"]])
        # Only psql reads these two lines.
        _compress(folder / "dump.sql.gz", re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))


def _fill(server):
    acme, globex, dashboard, proofs = add_people()
    apis = {"acme": ApiClient(acme), "globex": ApiClient(globex)}
    api = apis["acme"]
    embed, site = add_agents(api, acme, globex, server)
    sessions = conversations.hold_native_chats(api, server, dashboard)
    sessions |= conversations.hold_staged_chat(api, server)
    sessions |= conversations.hold_chat_that_goes_wrong(api, server)
    sessions |= conversations.hold_chats_with_the_team(api, server, dashboard)
    sessions |= conversations.leave_chats_waiting(api, server)
    site |= conversations.hold_widget_chats(embed, site, server)
    conversations.outlive_retention(apis["globex"], server)
    sessions |= conversations.run_tasks(api, server)
    queued_run = add_check_runs(api, server, sessions["native"])
    sessions |= conversations.queue_task(api)
    assert not server.replies

    unsettled = [sessions["has a running task"], sessions["is a running task"]]
    return {
        "address": server.address,
        "proofs": proofs,
        "keys": {name: each.key for name, each in apis.items()},
        "sessions": sessions,
        "queued_check_run": queued_run,
        "widget": site,
        "answers": {each.name: recording.record_api(apis[each.name], each, unsettled) for each in (acme, globex)},
        "exported_turns": recording.record_exported_turns(dashboard, unsettled),
        "draft_hashes": {agent.name: hash_draft(agent) for agent in acme.agent_set.all()},
        "jobs": _read_jobs(),
        "rows": recording.count_rows(),
        "deadlines": recording.list_deadlines(),
        "written_at": str(timezone.now()),
    }


def _read_jobs():
    """The messages that no worker has taken, by file name, without the name of the computer that sent them."""
    files = sorted((settings.DATA_DIR / "jobs").glob("*.msg"))
    assert len(files) == 2
    return {file.name: re.sub(r'"gen\d+@[^"]*"', '"gen1@callboard"', file.read_text()) for file in files}


def _run(*arguments):
    return subprocess.check_output([sys.executable, "-B", settings.BASE_DIR / "manage.py", *arguments])


def _compress(path, data):
    path.write_bytes(gzip.compress(data, mtime=0))
