"""Makes a request, notes what it said and what it changed, and undoes it."""

import json
import re
from dataclasses import dataclass
from operator import attrgetter

from django.db import connection, transaction

from tests.admin.rows import MARKUP, list_secrets

ROW = re.compile(r"<([\w~-]+)\.([\w.]+)>")
WRITE = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM) "?(?!django_session)(\w+)')


@dataclass
class Outcome:
    request: str
    status: int
    location: str
    text: str
    changed_tables: set[str]


def list_words(*templates):
    return {word for word, _ in ROW.findall(json.dumps(templates))}


def fill(template, rows):
    """Puts each row's value in the place of its `<word.attribute>`."""
    if isinstance(template, dict):
        return {key: fill(value, rows) for key, value in template.items()}
    if isinstance(template, str):
        return ROW.sub(lambda match: str(attrgetter(match[2])(rows[match[1]])), template)
    return template


class Walk:
    """Collects faults, so that one run lists them all. `victim` is the workspace that nobody here belongs to."""

    def __init__(self, victim):
        self.victim, self.secrets, self.faults = victim, [*list_secrets(), *victim.keys.values()], []

    def ask(self, who, client, method, path, body=None, *, is_json=False):
        writes = []

        def watch(execute, sql, params, many, context):
            result = execute(sql, params, many, context)
            # SQLite counts the rows of an INSERT ... RETURNING only once they are read.
            if (write := WRITE.match(sql)) and (context["cursor"].rowcount or sql.startswith("INSERT")):
                writes.append(write[1])
            elif sql.startswith("SAVEPOINT"):
                writes.append(sql)
            elif (savepoint := sql.removeprefix("ROLLBACK TO ")) in writes:
                del writes[writes.index(savepoint) :]
            return result

        client.raise_request_exception = False
        with transaction.atomic(), connection.execute_wrapper(watch):
            if is_json:
                response = client.generic(method, path, json.dumps(body), "application/json")
            else:
                response = getattr(client, method.lower())(path, body)
            text = response.getvalue().decode()
            transaction.set_rollback(True)
        # A message that one request leaves would show on the next page.
        client.cookies.pop("messages", None)

        changed_tables = {table for table in writes if not table.startswith("SAVEPOINT")}
        request = f"{who}: {method} {path} {body or ''}"
        outcome = Outcome(request, response.status_code, response.get("Location", ""), text, changed_tables)
        said = f"{text} {response.headers}"
        self.expect(outcome, not response.exc_info, f"no exception, and got {response.exc_info}")
        self.expect(outcome, not any(secret in said for secret in self.secrets), "no secret")
        self.expect(outcome, "html" not in response.get("Content-Type", "") or MARKUP not in text, "text to stay text")
        # A refusal may repeat the name that it was asked for.
        heard = set(re.findall(rf"\w*{self.victim.name}\w*", said))
        self.expect(outcome, all(word in request for word in heard), f"nothing of theirs, and got {heard}")
        return outcome

    def expect(self, outcome, holds, expectation):
        if not holds:
            self.faults.append(f"{outcome.request} gave {outcome.status}. Expected {expectation}.")

    def expect_refusal(self, outcome, *statuses):
        self.expect(outcome, outcome.status in statuses, statuses)
        self.expect_no_change(outcome)

    def expect_no_change(self, outcome, *apart_from):
        self.expect(outcome, outcome.changed_tables <= {*apart_from}, f"no change, and got {outcome.changed_tables}")

    def expect_entry(self, outcome):
        """Shows that the rows are real, and so that a refusal of the same request means something."""
        self.expect(outcome, outcome.status not in (401, 403, 404, 410), "to be let in")
        kept = {table for table in outcome.changed_tables if not table.startswith(("chat_", "checks_checkr"))}
        self.expect(outcome, not kept or "tenants_auditevent" in kept, f"the change to {kept} to be audited")

    def expect_sign_in(self, outcome):
        self.expect_refusal(outcome, 302)
        self.expect(outcome, outcome.location.startswith(("/accounts/login/", "/admin/login/")), "the sign-in page")

    def finish(self):
        assert not self.faults, "\n".join(self.faults)
