"""GPTScript files, in the subset that is safe on a shared server. `apps.sessions` runs their prompts."""

from apps.tools.kinds.gptscript.kind import GptScriptKind, ScriptOptions, read_options

__all__ = ["GptScriptKind", "ScriptOptions", "read_options"]
