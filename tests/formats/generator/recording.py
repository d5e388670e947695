"""What the released code answers and holds, for later code to be compared with."""

import json

from django.apps import apps
from django.db import connection

from apps.sessions.models import Visitor

# These decide whether something still waits. A test moves them on by the age of the files.
DEADLINES = {
    "chat.Call": "expires_at",
    "checks.CheckRun": "alive_at",
    "sessions.Session": "expire_date",
    "tenants.Invitation": "expires_at",
}


def record_api(api, workspace, unsettled):
    """Each request with its answer. Reading an `unsettled` session's turns or tasks may rightly end them."""
    answers = []

    def ask(path, body=None):
        method = "POST" if body else "GET"
        answers.append({"method": method, "path": path, "body": body, "answer": api(method, path, body)})
        return answers[-1]["answer"]

    def ask_all(path, key="name"):
        page = ask(f"{path}?limit=200")
        assert page["next"] is None
        return [row[key] for row in page["results"]]

    def ask_each(path, key):
        return [ask(f"{path}{each}/") for each in ask_all(path, key)]

    ask("workspace/")
    ask("export/")
    ask_all("secrets/")
    ask_all("global-releases/")
    for tool in ask_all("tools/"):
        ask_all(f"tools/{tool}/commands/")
        ask_each(f"tools/{tool}/releases/", "number")
    for agent in ask_all("agents/"):
        ask_all(f"agents/{agent}/skills/")
        ask_all(f"agents/{agent}/documents/", "id")
        ask_all(f"agents/{agent}/checks/")
        ask_each(f"agents/{agent}/check-runs/", "id")
        for release in ask_each(f"agents/{agent}/releases/", "number"):
            ask(f"agents/{agent}/checks/releases/{release['number']}/")
        for environment in ask_all(f"agents/{agent}/deployments/", "environment"):
            ask_all(f"agents/{agent}/deployments/{environment}/secrets/")
    for session in ask_all("sessions/", "id"):
        if session not in unsettled:
            ask_all(f"sessions/{session}/turns/", "id")
            ask_all(f"sessions/{session}/executions/", "id")
    for visitor in Visitor.unscoped.filter(workspace=workspace):
        ask("visitors/export/", {"id": visitor.external_id})
    return answers


def record_exported_turns(dashboard, unsettled):
    """The dashboard's export has each turn's number and tokens too."""
    lines = b"".join(dashboard.get("/w/acme/sessions/export.jsonl").streaming_content).splitlines()
    return [turn for turn in map(json.loads, lines) if turn["session"] not in unsettled]


def count_rows():
    counts = {model._meta.db_table: model._base_manager.count() for model in apps.get_models(include_auto_created=True)}
    assert {*counts, "django_migrations"} >= set(connection.introspection.table_names())
    assert all(counts.values()), f"Empty: {[table for table, count in counts.items() if not count]}"
    return counts


def list_deadlines():
    """A table, a column and a time, which is written as a backup writes it."""
    return [
        (model._meta.db_table, column, str(time))
        for model, column in zip(map(apps.get_model, DEADLINES), DEADLINES.values(), strict=True)
        for time in model._base_manager.values_list(column, flat=True)
        if time
    ]
