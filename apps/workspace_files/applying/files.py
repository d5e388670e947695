"""What `callboard apply` does: reads a file here, applies it to an installation, and runs the checks it waits for."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from apps.checks.outcomes import write_result
from apps.core.errors import Refused
from apps.tenants.workspaces import refuse_if_strangers
from apps.workspace_files.applying.report import Report
from apps.workspace_files.applying.workspaces import ApplyOptions
from apps.workspace_files.installations import Installation, Local
from apps.workspace_files.reading.files import read_file
from apps.workspace_files.specs import at


def apply_file(
    path: Path | str,
    *,
    deploy: str = "",
    environ: Mapping[str, str] = os.environ,
    workspace: str = "",
    installation: Installation | None = None,
    on_progress: Callable[[str], None] = lambda line: None,
    **flags: bool,
) -> Report:
    """`flags` are those of `ApplyOptions`. Checks that a deployment waits for are run, and must pass."""
    installation = installation or Local()
    options = ApplyOptions(deploy=deploy, **flags)
    file, notes = read_file(Path(path), environ, workspace)
    if isinstance(installation, Local) and not workspace:
        refuse_if_strangers(file.workspace)
    with at(str(path)):
        report = installation.apply(file, options)
    report.notes[:0] = notes
    if not report.held or options.dry_run:
        return report
    for held in report.held:
        on_progress(f"Running the checks of {held.agent} release {held.release}.")
        run = installation.run_checks(
            file.workspace, held.agent, str(held.release), (), lambda result: on_progress(write_result(result))
        )
        if run.error:
            on_progress(run.error)
    with at(str(path)):
        again = installation.apply(file, options)
    if again.held:
        outcome = ["The drafts and checks are applied. Nothing was deployed, and nothing has changed for visitors."]
        outcome += ["These wait for the deploy:", *again.waiting] if again.waiting else []
        outcome += [held.message for held in again.held]
        raise Refused(again.held[0].code, "\n".join([*report.changes, *outcome]), status=409)
    return Report(file.workspace, report.changes + again.changes, list(dict.fromkeys(report.notes + again.notes)))
