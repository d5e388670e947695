"""Migrates a database of the first release that holds many turns, and reports the time and the peak memory.

It runs on SQLite, or on a throwaway database of the PostgreSQL server at DATABASE_URL.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

from tests.formats.released import Released, connect
from tests.support.processes import Callboard, empty_database

MOST_MEGABYTES = 250
TURNS_A_SESSION = 4
NUMBERS = "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {})"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks migrating", description=__doc__)
    parser.add_argument("--turns", type=int, default=1_000_000)
    turns = parser.parse_args(argv).turns
    with tempfile.TemporaryDirectory() as folder, empty_database() as url:
        callboard = Callboard(Path(folder), DATABASE_URL=url)
        Released("postgresql" if url else "sqlite").lay_out(callboard)
        expected = _multiply(callboard, turns, is_postgresql=bool(url))
        started = time.monotonic()
        progress = callboard.run("migrate", seconds=7200).stderr.splitlines()
        seconds, megabytes = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        with connect(callboard) as database:
            [found] = database.execute("SELECT count(*) FROM chat_message WHERE author = 'visitor'").fetchone()
    print(f"{found:,} of {expected:,} turns in {seconds:.0f} s and {megabytes:.0f} MB, {len(progress)} progress lines")
    return int(found != expected or megabytes > MOST_MEGABYTES)


def _multiply(callboard: Callboard, turns: int, *, is_postgresql: bool) -> int:
    """Copies the shortest turn whose trace holds earlier ones, and its session. Returns how many turns there are."""
    make_id = "lpad(to_hex({}), 32, '0')::uuid" if is_postgresql else "printf('%032x', {})"
    with connect(callboard) as database:
        model = "SELECT id, session_id FROM chat_turn WHERE number > 1 AND stages LIKE '%assistant%'"
        turn, session = database.execute(f"{model} ORDER BY length(stages)").fetchone()

        def copy(table: str, pk: str, count: int, **own: str) -> None:
            names = [column[0] for column in database.execute(f"SELECT * FROM {table} LIMIT 0").description]
            values = ", ".join(own.get(name, name) for name in names)
            database.execute(
                f"{NUMBERS.format(count)} INSERT INTO {table} SELECT {values} FROM numbers, {table} WHERE id = '{pk}'"
            )

        copy("chat_session", session, -(-turns // TURNS_A_SESSION), id=make_id.format("n + 1"))
        places = {"session_id": make_id.format(f"n / {TURNS_A_SESSION} + 1"), "number": f"n % {TURNS_A_SESSION} + 1"}
        copy("chat_turn", turn, turns, id=make_id.format("n + 1"), idempotency_key="''", **places)
        return database.execute("SELECT count(*) FROM chat_turn").fetchone()[0]
