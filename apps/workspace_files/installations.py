"""What `apply`, `export` and `checks run` work on: this machine's data, or another installation through its API."""

import json
import os
import time
from argparse import ArgumentParser
from collections.abc import Callable, Collection
from contextlib import nullcontext
from typing import Any, Protocol, TypeVar

import msgspec

from apps.agents.drafts.editing import find_agent
from apps.checks.models import UNFINISHED
from apps.checks.outcomes import ResultView, RunView, present_result, present_run
from apps.checks.runs import create_run, ending, execute_run, find_run
from apps.core import outbound
from apps.core.errors import Refused
from apps.inference.servers.embedded import running_model
from apps.tenants.scoping import in_workspace
from apps.tenants.workspaces import find_workspace
from apps.workspace_files.applying.report import Report
from apps.workspace_files.applying.workspaces import ApplyOptions, apply_workspace
from apps.workspace_files.exporting.workspaces import export_workspace
from apps.workspace_files.exporting.writing import write_workspace
from apps.workspace_files.specs import WorkspaceFile

T = TypeVar("T")
OnResult = Callable[[ResultView], None]

KEY_VARIABLE = "CALLBOARD_API_KEY"
POLL_SECONDS = 0.5
TIMEOUT_SECONDS = 300
MAX_REPLY_BYTES = 2**29


class Installation(Protocol):
    def apply(self, file: WorkspaceFile, options: ApplyOptions) -> Report: ...

    def export(self, workspace: str) -> dict[str, Any]: ...

    def run_checks(
        self, workspace: str, agent: str, version: str, names: Collection[str], on_result: OnResult
    ) -> RunView:
        """Returns once the run has ended."""


def add_installation_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--url", default="", help="Work on the installation at this URL.")
    parser.add_argument("--key", "--api-key", default="", help=f"Its API key. Better: set {KEY_VARIABLE}.")


def choose_installation(options: dict[str, Any]) -> Installation:
    if options["url"]:
        return Remote(options["url"], options["key"] or os.environ.get(KEY_VARIABLE, ""))
    if options["key"]:
        raise Refused("no_url", "An API key is for another installation. Give its --url too.")
    return Local()


class Local:
    def apply(self, file: WorkspaceFile, options: ApplyOptions) -> Report:
        return apply_workspace(file=file, options=options, actor=None)

    def export(self, workspace: str) -> dict[str, Any]:
        with in_workspace(row := find_workspace(workspace)):
            return export_workspace(row)

    def run_checks(
        self, workspace: str, agent: str, version: str, names: Collection[str], on_result: OnResult
    ) -> RunView:
        """Runs them in this process, so that no worker is needed."""
        with in_workspace(find_workspace(workspace)):
            row = find_agent(agent)
            run = create_run(agent=row, version=version, actor=None, names=names)
            is_hosted = (run.release.spec if run.release else row).model
            with ending(run.pk), nullcontext() if is_hosted else running_model():
                execute_run(run.pk, lambda result: on_result(present_result(result)))
            return present_run(find_run(row, run.pk))


class Remote:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url.strip().rstrip("/").removesuffix("/api/v1"), key.strip()
        if not (self.key and self.key.isascii() and self.key.isprintable()):
            raise Refused("no_key", f"--url needs an API key of the workspace. Set {KEY_VARIABLE}, or give --key.")

    def apply(self, file: WorkspaceFile, options: ApplyOptions) -> Report:
        body = {"file": write_workspace(file), **msgspec.structs.asdict(options)}
        return self._request("POST", "apply/", Report, body)

    def export(self, workspace: str) -> dict[str, Any]:
        self._check_key(workspace)
        return self._request("GET", "export/", dict[str, Any])

    def run_checks(
        self, workspace: str, agent: str, version: str, names: Collection[str], on_result: OnResult
    ) -> RunView:
        self._check_key(workspace)
        path = f"agents/{agent}/check-runs/"
        run = self._request("POST", path, RunView, {"version": version, "checks": list(names)})
        shown = 0
        while True:
            # Results finish in order.
            finished = [result for result in run.results if result.status not in UNFINISHED]
            for result in finished[shown:]:
                on_result(result)
            shown = len(finished)
            if run.status not in UNFINISHED:
                return run
            time.sleep(POLL_SECONDS)
            run = self._request("GET", f"{path}{run.id}/", RunView)

    def _check_key(self, workspace: str) -> None:
        check_key_fits(workspace, self._request("GET", "workspace/", dict[str, Any]).get("name", ""))

    def _request(self, method: str, path: str, reply_type: type[T], body: Any = None) -> T:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        request = outbound.Request(method, f"{self.url}/api/v1/{path}", headers, body and json.dumps(body).encode())
        # The address is the one that the person typed. A redirect would take their secrets elsewhere.
        reply = outbound.send(
            request, timeout_seconds=TIMEOUT_SECONDS, max_bytes=MAX_REPLY_BYTES, follow_redirects=False, is_trusted=True
        )
        try:
            if reply.status < 300:
                return msgspec.json.decode(reply.body, type=reply_type)
            error = msgspec.json.decode(reply.body)["error"]
            raise Refused(error["code"], error["message"], status=reply.status)
        except (msgspec.DecodeError, KeyError, TypeError):
            moved = f", and points to {reply.headers['location']}" if "location" in reply.headers else ""
            message = f"{self.url} did not answer as Callboard does: status {reply.status}{moved}. Check --url."
            raise Refused("bad_reply", message) from None


def check_key_fits(wanted: str, keys_own: str) -> None:
    if wanted != keys_own:
        raise Refused("wrong_workspace", f"This API key is for the workspace {keys_own}, not for {wanted}.", status=403)
