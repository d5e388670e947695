"""The workspaces and pages of the dashboard benchmark."""

import time
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import connection, models, transaction
from django.test import Client
from django.utils import timezone

from apps.agents.deployments import point_canary
from apps.agents.models import Agent
from apps.sessions.models import Call, Session, Turn
from apps.tenants.models import User
from apps.tenants.workspaces import create_workspace
from tests.support.building import deploy, make_agent

# More than any page reads at once, so that both workspaces fill every page.
SMALL_TURNS = 50_000
TURNS_A_SESSION = 4
PAGES = (
    "sessions/",
    "agents/support/sessions/",
    "sessions/?text=nowhere",
    "sessions/?command=nothing",
    "sessions/?outcome=turn_failed",
    "sessions/?release=2",
    "agents/support/deployments/",
    "insight/",
)

# SQLite works inside this process, so CPU time covers it and ignores a busy machine. PostgreSQL does not.
clock = time.process_time if connection.vendor == "sqlite" else time.perf_counter


def compare(turns: int) -> None:
    owner = User.objects.create_user("owner@example.com")
    client = Client()
    client.force_login(owner)
    small = measure(client, fill(owner, "small", SMALL_TURNS, first_id=0))
    large = measure(client, fill(owner, "large", turns, first_id=SMALL_TURNS))
    print(f"{connection.vendor}, best of 3: ms at {SMALL_TURNS:,} turns, ms at {turns:,}, ratio")
    for page, ms in small.items():
        print(f"{page:36} {ms:7.0f} {large[page]:7.0f} {large[page] / ms:5.1f}")


def measure(client: Client, session: Session) -> dict[str, float]:
    def time_page(page: str) -> float:
        started = clock()
        assert client.get(f"/w/{session.workspace.name}/{page}").status_code == 200
        return (clock() - started) * 1000

    started = clock()
    while client.get(f"/w/{session.workspace.name}/insight/").context["counted_to"]:
        pass
    found = {"insight/, counting for the first time": (clock() - started) * 1000}
    found["200 turns and a 10 MB result"] = min(time_page(f"sessions/{session.pk}/") for _ in range(3))
    return found | {page: min(time_page(page) for _ in range(3)) for page in PAGES}


@transaction.atomic
def fill(owner: User, title: str, turns: int, first_id: int) -> Session:
    """A month of conversations, with a call in every other turn. Returns one long conversation."""
    agent = make_agent(create_workspace(title=title, owner=owner))
    release, now = deploy(agent), timezone.now()
    point_canary(release=deploy(agent, "staging"), environment="production", percent=10, actor=None)
    agent.deployments.update(canary_since=now - timedelta(days=30))
    ids = range(first_id, first_id + turns)

    def stamp(n: int) -> tuple[UUID, Any]:
        return UUID(int=n), now - timedelta(days=30) * (1 - (n - first_id) / turns)

    common = {"workspace": agent.workspace}
    session = Session(agent=agent, release=release, environment="production", channel="api", **common)
    insert(session, (), (stamp(n) for n in ids[::TURNS_A_SESSION]))
    turn = Turn(status="completed", message="Where is my order? " * 3, answer="It is on its way. " * 8, **common)
    rows = ((*stamp(n), UUID(int=n - n % TURNS_A_SESSION), n % TURNS_A_SESSION + 1) for n in ids)
    insert(turn, ("session", "number"), rows)
    call = Call(position=0, command="order_status", status="done", result={"status": "shipped"}, **common)
    insert(call, ("turn",), ((*stamp(n), UUID(int=n)) for n in ids[::2]))
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    return add_long_session(agent)


def add_long_session(agent: Agent) -> Session:
    session = Session.unscoped.create(workspace=agent.workspace, agent=agent, channel="api")
    for number in range(1, 201):
        turn = session.turns.create(number=number, status="completed", message="Next?", answer="This.")
        turn.calls.create(
            position=0, command="list", status="done", result=["x" * 97] * (10 if number > 1 else 100_000)
        )
    return session


def insert(model_row: models.Model, varied: tuple[str, ...], rows: Iterable[tuple]) -> None:
    """Copies of one row, each with its own id, time and `varied` columns. `bulk_create` would take minutes."""
    meta = model_row._meta
    own = [meta.get_field(name) for name in ("id", "created_at", *varied)]
    shared = [field for field in meta.concrete_fields if field not in own]
    values = [field.get_db_prep_save(getattr(model_row, field.attname), connection) for field in shared]
    columns = [connection.ops.quote_name(field.column) for field in (*own, *shared)]
    sql = f"INSERT INTO {meta.db_table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})"
    database = connection.cursor().db
    prepared = ([f.get_db_prep_save(value, database) for f, value in zip(own, row, strict=True)] for row in rows)
    connection.cursor().executemany(sql, (row + values for row in prepared))
