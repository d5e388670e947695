"""Reads a workspace file or a helix.yaml from this machine, with the variables and files that it names."""

from collections.abc import Mapping
from pathlib import Path

from apps.core.formats.documents import load_document
from apps.workspace_files.reading.entries import read_workspace
from apps.workspace_files.reading.helix import HelixTranslator, is_helix
from apps.workspace_files.reading.sources import LocalSources
from apps.workspace_files.specs import WorkspaceFile, at

MAX_NOTES_A_TOOL = 5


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
