"""Splits a .gpt file into its tools."""

import re
from dataclasses import dataclass, field

from apps.core.errors import Refused
from apps.tools.definitions.entries import refuse

SEPARATOR = re.compile(r"\s*-{3,}\s*")
END_OF_HEADER = re.compile(r"\s*={3,}\s*")
DIRECTIVE = re.compile(r"\s*([A-Za-z][A-Za-z ]*):(.*)")
PLAIN_TEXT = re.compile(r"![-.:*\w]+\s*")
RUN_AS_PROGRAM = re.compile(r"#!\S*(?:env +)?\S*gptscript\b.*")

PARAMETER_KEYS = frozenset({"param", "params", "parameter", "parameters", "arg", "args"})
LIST_KEYS = {
    **dict.fromkeys(("tool", "tools"), "tools"),
    **dict.fromkeys(("globaltool", "globaltools"), "global_tools"),
    **dict.fromkeys(("sharetool", "sharetools", "sharedtool", "sharedtools", "export", "exporttools"), "shared_tools"),
    **dict.fromkeys(("context", "sharecontext", "sharedcontext", "exportcontext"), "context"),
}
# The agent's own model and settings apply instead.
IGNORED_KEYS = frozenset({
    *("model", "modelname", "globalmodel", "globalmodelname", "temperature", "maxtoken", "maxtokens"),
    *("internalprompt", "cache", "metadata", "type", "stdin"),
})  # fmt: skip
JSON_KEYS = frozenset({"jsonresponse", "jsonmode", "json", "jsonoutput", "jsonformat"})
REFUSED_KEYS = {
    "cred": "reads credentials from the server. Put the API in a tool of its own, with a secret",
    "sharecred": "reads credentials from the server. Put the API in a tool of its own, with a secret",
    "modelprovider": "would run a program on the server",
    "inputfilter": "runs filters, which are not supported",
    "outputfilter": "runs filters, which are not supported",
    "shareinputfilter": "runs filters, which are not supported",
    "shareoutputfilter": "runs filters, which are not supported",
    "agent": "hands the conversation over, which only an agent may do",
    "chat": "talks to the visitor, which only an agent may do",
}


@dataclass(slots=True)
class ScriptTool:
    line: int
    name: str = ""
    description: str = ""
    parameters: dict[str, str] = field(default_factory=dict)
    # By the values of LIST_KEYS: each reference, with its line.
    references: dict[str, list[tuple[str, int]]] = field(default_factory=dict)
    wants_json: bool = False
    ignored: list[tuple[str, int]] = field(default_factory=list)
    body: str = ""
    body_line: int = 0


def refuse_line(line: int, message: str) -> Refused:
    return refuse("", f"line {line}: {message}")


def parse_script(text: str) -> list[ScriptTool]:
    """The first tool is the entry point."""
    blocks: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(text.splitlines(), 1):
        if SEPARATOR.fullmatch(line):
            blocks.append([])
        elif not (number == 1 and RUN_AS_PROGRAM.fullmatch(line)) and (blocks[-1] or line.strip()):
            blocks[-1].append((number, line))
    tools = [_read_tool(block) for block in blocks if block and not PLAIN_TEXT.fullmatch(block[0][1])]
    return [tool for tool in tools if tool.name or tool.body or tool.references]


def _read_tool(lines: list[tuple[int, str]]) -> ScriptTool:
    tool = ScriptTool(line=lines[0][0])
    index = 0
    while index < len(lines):
        number, line = lines[index]
        if END_OF_HEADER.fullmatch(line):
            index += 1
            break
        if match := DIRECTIVE.fullmatch(line):
            key, value, end = match[1].replace(" ", "").lower(), match[2].strip(), index + 1
            while _continues(key) and end < len(lines) and lines[end][1][:1] in (" ", "\t") and lines[end][1].strip():
                value, end = f"{value} {lines[end][1].strip()}".strip(), end + 1
            # An unknown key in lower case is skipped; any other starts the body.
            if not (_apply(tool, key, value, number) or re.fullmatch("[a-z]+", match[1])):
                break
            index = end
        elif not line.strip() or (line.startswith("#") and not line.startswith("#!")):
            index += 1
        else:
            break
    tool.body = "\n".join(line for _, line in lines[index:]).strip()
    tool.body_line = next((number for number, line in lines[index:] if line.strip()), tool.line)
    return tool


def _continues(key: str) -> bool:
    return key == "description" or key in PARAMETER_KEYS or key in LIST_KEYS


def _apply(tool: ScriptTool, key: str, value: str, line: int) -> bool:
    """Returns whether `key` is a directive."""
    if key in ("name", "description"):
        setattr(tool, key, value)
    elif key in PARAMETER_KEYS:
        name, colon, description = value.partition(":")
        if not (colon and name.strip()):
            raise refuse_line(line, "Write a parameter as `Param: name: what it is`.")
        tool.parameters[name.strip()] = description.strip()
    elif key in LIST_KEYS:
        names = [(name.strip(), line) for name in value.split(",") if name.strip()]
        tool.references.setdefault(LIST_KEYS[key], []).extend(names)
    elif key in JSON_KEYS:
        tool.wants_json = value.lower() in ("true", "t")
    elif key in IGNORED_KEYS:
        tool.ignored.append((key, line))
    elif reason := REFUSED_KEYS.get(re.sub(r"(ential)?s?$", "", key, count=1)):
        if value.lower() not in ("false", "f"):
            raise refuse_line(line, f"This directive {reason}.")
    else:
        return False
    return True
