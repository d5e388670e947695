"""The kinds of tool whose commands need the conversation or the model, and so cannot run in `apps.tools`."""

from apps.sessions.calls import Runner
from apps.sessions.runners.scripts import run_script
from apps.sessions.runners.system import run_system_operation

RUNNERS: dict[str, Runner] = {"gptscript": run_script, "system": run_system_operation}
