from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

import msgspec

from apps.agents.drafts.editing import find_agent
from apps.api.base.views import ApiViewSet, Body, action, listing, operation, present_row
from apps.checks.editing import MAX_CHECK_BYTES, delete_check, find_check, read_check, record_check, save_check
from apps.checks.gate import gate_status
from apps.checks.models import Check, CheckRun
from apps.checks.outcomes import RunSummary, RunView, present_run
from apps.checks.runs import find_run, list_runs, queue_run
from apps.checks.specs import CheckSpec
from apps.core.database.versions import DRAFT
from apps.workspace_files.specs import Line

ID_PATTERN = "[0-9]{1,18}"


class CheckView(CheckSpec, frozen=True, kw_only=True, omit_defaults=False):
    id: int
    updated_at: datetime


class GateView(msgspec.Struct):
    is_open: bool
    passed: list[str]
    failing: list[str]
    not_run: list[str]


class Recording(Body):
    session: UUID
    name: Annotated[Line, msgspec.Meta(description="Unset, the start of the first message.")] = ""


class NewRun(Body):
    version: Annotated[str | int, msgspec.Meta(description='"draft" or a release number.')] = DRAFT
    checks: Annotated[list[Line], msgspec.Meta(description="The names of those to run. Empty for all.")] = []


def _present(check: Check) -> CheckView:
    return present_row(CheckView, check, **msgspec.structs.asdict(check.read_spec()))


class Checks(ApiViewSet):
    queryset = Check.objects.none()
    filterset_fields = ["name"]
    lookup_field = "id"
    lookup_value_regex = ID_PATTERN
    ordering = "name"

    @listing(CheckView)
    def list(self, agent: str) -> dict[str, Any]:
        """Lists an agent's checks."""
        return self.page(find_agent(agent).checks.all(), _present)

    @operation(status=201, max_bytes=MAX_CHECK_BYTES)
    def create(self, agent: str, body: CheckSpec) -> CheckView:
        """Adds a check."""
        return self._save(Check(agent=find_agent(agent)), body)

    @operation(status=201)
    @action(["post"], detail=False, url_path="from-session")
    def record(self, agent: str, body: Recording) -> CheckView:
        """Saves one of the agent's conversations as a check."""
        check = Check(agent=find_agent(agent))
        spec = record_check(check.agent, body.session)
        return self._save(check, msgspec.structs.replace(spec, name=body.name or spec.name))

    @operation()
    def retrieve(self, agent: str, id: str) -> CheckView:
        """Gets a check."""
        return _present(find_check(find_agent(agent), id))

    @operation(max_bytes=MAX_CHECK_BYTES)
    def update(self, agent: str, id: str, body: CheckSpec) -> CheckView:
        """Replaces a check. Unless only its name changes, it has to run again."""
        return self._save(find_check(find_agent(agent), id), body)

    @operation(status=204)
    def destroy(self, agent: str, id: str) -> None:
        """Deletes a check."""
        delete_check(check=find_check(find_agent(agent), id), actor=self.key)

    @operation()
    @action(["get"], detail=False, url_path=f"releases/(?P<number>{ID_PATTERN})")
    def verdicts(self, agent: str, number: str) -> GateView:
        """Says whether a release may go to production, and which checks stand in its way."""
        status = gate_status(find_agent(agent).find_release(number))
        return present_row(GateView, status)

    def _save(self, check: Check, spec: CheckSpec) -> CheckView:
        return _present(save_check(check=check, spec=read_check(msgspec.to_builtins(spec)), actor=self.key))


class CheckRuns(ApiViewSet):
    queryset = CheckRun.objects.none()
    filterset_fields = ["status", "version"]
    lookup_field = "id"
    lookup_value_regex = ID_PATTERN

    @listing(RunSummary)
    def list(self, agent: str) -> dict[str, Any]:
        """Lists an agent's check runs, newest first."""
        return self.page(list_runs(find_agent(agent)), lambda run: present_row(RunSummary, run))

    @operation(status=202)
    def create(self, agent: str, body: NewRun) -> RunView:
        """Queues a run. Get it again until its status is neither `queued` nor `running`."""
        run = queue_run(agent=find_agent(agent), version=str(body.version), actor=self.key, names=body.checks)
        return present_run(run)

    @operation()
    def retrieve(self, agent: str, id: str) -> RunView:
        """Gets a run, with what each check expected and what happened."""
        return present_run(find_run(find_agent(agent), int(id)))
