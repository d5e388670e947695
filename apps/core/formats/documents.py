"""The one reader of JSON and YAML. What it returns holds JSON's types alone."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from django.conf import settings

from apps.core.errors import Refused

OnRepeat = Callable[[str], None]

# What a document copied from a chat or a README comes in.
CODE_FENCE = re.compile(r"\s*+```\w*+(.*)```\s*+", re.DOTALL)
JSON_START = re.compile(r'\s*(?:/[/*]|[\[{][\s\[{]*["\]}/])')
COMMENT = r"//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
# A string, to be kept; or what people add to JSON by hand: a comment, or a comma after the last member.
STRING_OR_EXTRA = re.compile(rf'("(?:[^"\\]++|\\.)*+"?)|{COMMENT}|,(?=(?:\s++|{COMMENT})*+[\]}}])', re.DOTALL)
STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# Digits after a leading zero stay text: they are postcodes and account numbers more often than numbers.
NUMBER = re.compile(
    r"(?P<integer>[-+]?(?:0|[1-9][0-9]*)|0x[0-9a-fA-F]+|0o[0-7]+)"
    r"|[-+]?(?:\.[0-9]+|(?:0|[1-9][0-9]*)(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
)
LOOKS_LIKE_SPACE = re.compile(r"^ *+[\t\xa0]|[:-]\xa0", re.MULTILINE)
TYPED_TAGS = frozenset(f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null"))
# About what the indentation and punctuation around a value take once an alias is written out.
NODE_BYTES = 8
# libyaml refuses these characters, or breaks lines at them, where YAML 1.2 takes them as text. So does a tab
# that opens a block of text. They pass through it as private-use characters.
HIDDEN = re.compile(r"[\x7f-\x9f\u2028\u2029]")
OPENING_TAB = re.compile(r"( [|>][-+]?\r?\n +)\t")
HIDDEN_OFFSET = 0x100000
UNHIDE = {HIDDEN_OFFSET + code: code for code in (0x09, *range(0x7F, 0xA0), 0x2028, 0x2029)}


def load_document(data: bytes | str, *, on_repeat: OnRepeat | None = None) -> Any:
    """Reads JSON, with comments and trailing commas, or YAML 1.2, with merge keys.

    Keys and dates stay text, and an alias shares its anchor's value.
    A key given twice is refused, unless `on_repeat` is there to be told; then the last one counts.
    """
    text = decode_document(data)
    if fenced := CODE_FENCE.fullmatch(text):
        text = fenced[1]
    read = _read_json if JSON_START.match(text) else _read_yaml
    try:
        return read(text, on_repeat or _refuse_repeat)
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise Refused("bad_document", "The document holds a number with too many digits. Put it in quotes.") from None


def read_local_file(path: Path, shown_as: str = "") -> bytes:
    """For the command line. The server never opens a path that it is given."""
    try:
        with path.open("rb") as file:
            # One byte past the limit is enough to be refused for it.
            return file.read(settings.MAX_DOCUMENT_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refused("unreadable_file", f"{shown_as or path} cannot be read: {cause}.") from None


def decode_document(data: bytes | str) -> str:
    """The text of a document that is within the size limit."""
    encoded = data.encode(errors="replace") if isinstance(data, str) else data
    if len(encoded) > settings.MAX_DOCUMENT_BYTES:
        raise _too_large("The document is")
    try:
        return encoded.decode(json.detect_encoding(encoded))
    except UnicodeDecodeError as error:
        line = encoded.count(b"\n", 0, error.start) + 1
        raise Refused("bad_document", f"Line {line} is not UTF-8 text. Save the file with UTF-8 encoding.") from None


def check_value_count(data: bytes) -> None:
    """Before parsing JSON, in which three bytes can become seventy in memory."""
    limit = settings.MAX_DOCUMENT_BYTES // NODE_BYTES
    if len(data) > limit and _count_values(data) > limit and _count_values(STRING.sub(b"", data)) > limit:
        raise Refused("body_too_large", f"The body holds more than {limit:,} values, lists and objects.", status=413)


def _count_values(data: bytes) -> int:
    return sum(map(data.count, (b",", b"[", b"{")))


def nests_past(value: Any, levels: int) -> bool:
    """What stores and shows JSON is recursive, so its depth is looked at first, without recursion."""
    level: list[Any] = [[value]]
    for _ in range(levels + 1):
        members = (node.values() if type(node) is dict else node for node in level)
        level = [member for node in members for member in node if type(member) is dict or type(member) is list]
    return bool(level)


def _read_json(text: str, on_repeat: OnRepeat) -> Any:
    def make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            on_repeat(f'The key "{key}" is given twice in one object.')
        return members

    # Two bytes of brackets take some seventy in memory.
    if (text.count("[") + text.count("{")) * NODE_BYTES > settings.MAX_DOCUMENT_BYTES:
        raise _too_large(f"At {NODE_BYTES} bytes for each of its lists and objects, the document is")
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=make_object, parse_float=_read_float, parse_constant=str)
    try:
        try:
            document = decoder.decode(text)
        except json.JSONDecodeError:
            # Blanked, not removed, so that any other error keeps its line and column.
            document = decoder.decode(STRING_OR_EXTRA.sub(lambda match: match[1] or re.sub(".", " ", match[0]), text))
    except json.JSONDecodeError as error:
        raise _malformed("JSON", error.lineno, error.colno, error.msg.removesuffix(" at")) from None
    if nests_past(document, settings.MAX_DOCUMENT_DEPTH):
        raise _too_deep()
    if SURROGATE_ESCAPE.search(text):
        # Half of a surrogate pair can be neither stored nor sent.
        return json.loads(json.dumps(document, ensure_ascii=False).encode(errors="replace"))
    return document


def _read_yaml(text: str, on_repeat: OnRepeat) -> Any:
    source = HIDDEN.sub(lambda match: chr(HIDDEN_OFFSET + ord(match[0])), text)
    source = OPENING_TAB.sub(rf"\1{chr(HIDDEN_OFFSET + 0x09)}", source)
    try:
        documents = _YamlBuilder(source, on_repeat, has_hidden=source != text).build_documents()
    except yaml.MarkedYAMLError as error:
        cause = f"{error.problem} {error.context or ''}".strip()
        if LOOKS_LIKE_SPACE.search(source):
            cause += ". Use plain spaces where there are tabs or no-break spaces"
        raise _malformed_at(error.problem_mark, cause) from None
    except yaml.reader.ReaderError as error:
        before = source.encode()[: error.position].decode(errors="replace")
        raise _malformed("YAML", before.count("\n") + 1, len(before) - before.rfind("\n"), error.reason) from None
    return documents[0] if documents else None


class _YamlBuilder:
    """Builds values from libyaml's events, so that a limit is met before the memory or the stack is spent.

    Whole-document loaders recurse in C, where deep nesting ends the process, and cannot weigh an alias.
    """

    def __init__(self, text: str, on_repeat: OnRepeat, *, has_hidden: bool) -> None:
        self.next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self.on_repeat = on_repeat
        self.has_hidden = has_hidden
        self.max_depth = settings.MAX_DOCUMENT_DEPTH
        # Each anchor's value, with its size and its height when written out.
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.spare_bytes = settings.MAX_DOCUMENT_BYTES - len(text)
        self.size = 0
        self.deepest = 0

    def build_documents(self) -> list[Any]:
        documents: list[Any] = []
        for event in iter(self.next_event, None):
            if type(event) is yaml.DocumentStartEvent and (value := self.build(self.next_event(), 0)) is not None:
                if documents:
                    raise _malformed_at(event.start_mark, "a second document starts here, and a file may hold one")
                documents.append(value)
        return documents

    def build(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.follow_alias(event, depth)
        size_before, deepest_before = self.size, self.deepest
        self.size += NODE_BYTES
        self.deepest = depth
        value: Any
        if kind is yaml.ScalarEvent:
            value = self.read_text(event)
            if event.tag in TYPED_TAGS or not (event.style or event.tag):
                value = _read_plain(value)
        elif depth >= self.max_depth:
            raise _too_deep()
        elif kind is yaml.MappingStartEvent:
            self.deepest += 1
            value = self.build_mapping(depth + 1)
        else:
            self.deepest += 1
            value = []
            while type(item := self.next_event()) is not yaml.SequenceEndEvent:
                value.append(self.build(item, depth + 1))
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return value

    def build_mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            is_scalar = type(event) is yaml.ScalarEvent
            key = self.read_text(event) if is_scalar and not event.anchor else self.build(event, depth)
            if not isinstance(key, str):
                raise _malformed_at(event.start_mark, "a key must be text, so put quotes around any {braces}")
            value = self.build(self.next_event(), depth)
            if key == "<<" and is_scalar and not event.style:
                for base in value if isinstance(value, list) else [value]:
                    if not isinstance(base, dict):
                        raise _malformed_at(event.start_mark, "<< takes a mapping or a list of mappings")
                    inherited.update({name: member for name, member in base.items() if name not in inherited})
                continue
            if key in members:
                self.on_repeat(f'The key "{key}" is given a second time on line {event.start_mark.line + 1}.')
            members[key] = value
        return inherited | members if inherited else members

    def read_text(self, event: Any) -> str:
        text = event.value
        self.size += len(text)
        return text.translate(UNHIDE) if self.has_hidden else text

    def follow_alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise _malformed_at(event.start_mark, f"*{event.anchor} names no anchor that ends before it")
        value, size, height = self.anchors[event.anchor]
        self.size += size
        self.spare_bytes -= size
        self.deepest = max(self.deepest, depth + height)
        if self.spare_bytes < 0:
            raise _too_large("With its aliases written out, the document is")
        if self.deepest > self.max_depth:
            raise _too_deep()
        return value


def _read_plain(text: str) -> Any:
    if text in CONSTANTS:
        return CONSTANTS[text]
    if match := NUMBER.fullmatch(text):
        return int(text, 0) if match["integer"] else _read_float(text)
    return text


def _read_float(text: str) -> float | str:
    # JSON has no infinity.
    return number if math.isfinite(number := float(text)) else text


def _refuse_repeat(message: str) -> None:
    raise Refused("bad_document", f"{message} Remove one of them.")


def _malformed(language: str, line: int, column: int, cause: str) -> Refused:
    return Refused("bad_document", f"This is not valid {language} at line {line}, column {column}: {cause}.")


def _malformed_at(mark: Any, cause: str) -> Refused:
    return _malformed("YAML", mark.line + 1, mark.column + 1, cause)


def _too_large(subject: str) -> Refused:
    limit = settings.MAX_DOCUMENT_BYTES
    return Refused("document_too_large", f"{subject} over the limit of {limit:,} bytes ({limit / 2**20:.3g} MB).")


def _too_deep() -> Refused:
    return Refused("document_too_deep", f"The document nests past the limit of {settings.MAX_DOCUMENT_DEPTH} levels.")
