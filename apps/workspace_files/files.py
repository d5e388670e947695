"""Applies a workspace file from the machine that holds it, its variables and the files that it names."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from apps.checks.outcomes import write_result
from apps.core.errors import Refused
from apps.core.formats.documents import load_document
from apps.workspace_files.applying.report import Report
from apps.workspace_files.installations import Installation, Local
from apps.workspace_files.reading.entries import read_workspace
from apps.workspace_files.reading.helix import HelixTranslator, is_helix
from apps.workspace_files.reading.sources import LocalSources
from apps.workspace_files.specs import WorkspaceFile, at
from apps.workspace_files.workspaces import ApplyOptions

MAX_NOTES_A_TOOL = 5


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
        outcome = ["The file is applied, and nothing was deployed.", *(held.message for held in again.held)]
        raise Refused(again.held[0].code, "\n".join([*report.changes, *outcome]), status=409)
    return Report(file.workspace, report.changes + again.changes, report.notes)


def read_file(path: Path, environ: Mapping[str, str], workspace: str = "") -> tuple[WorkspaceFile, list[str]]:
    """The file with all that it refers to, and what its author should know."""
    data = LocalSources(Path(), environ).read_file(str(path))
    sources, notes = LocalSources(path.parent, environ), []
    with at(str(path)):
        document = load_document(data)
        if is_helix(document):
            translator = HelixTranslator(sources)
            document, notes = translator.translate(document), translator.notes
        file = read_workspace(document, sources, workspace)
    for compiled in file.tools:
        name, problems = compiled.tool.name, compiled.problems
        notes += [f"{name}: {problem.where}: {problem.message}" for problem in problems[:MAX_NOTES_A_TOOL]]
        if len(problems) > MAX_NOTES_A_TOOL:
            notes.append(f"{name}: `callboard tool inspect` lists {len(problems) - MAX_NOTES_A_TOOL} more.")
    return file, notes
