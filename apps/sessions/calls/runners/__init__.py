"""The kinds of tool whose commands need the conversation or the model, and so cannot run in `apps.tools`."""

from apps.sessions.calls.runners.scripts import run_script
from apps.sessions.calls.runners.system import run_system_operation
from apps.sessions.turns.run import Runner

RUNNERS: dict[str, Runner] = {"gptscript": run_script, "system": run_system_operation}
