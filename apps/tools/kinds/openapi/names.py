import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from apps.core.names import NAME
from apps.tools.kinds.openapi.document import Document, as_text
from apps.tools.kinds.openapi.paths import Operation


def spell_name(text: str) -> str:
    """Letters, digits, underscores and hyphens, at any length. Empty if nothing readable is left."""
    if NAME.fullmatch(text):
        return text
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    name = re.sub(r"[^A-Za-z0-9-]+", "_", plain).strip("_")
    return name if re.search("[A-Za-z]", name) else ""


def name_commands(document: Document, operations: Sequence[Operation]) -> list[str]:
    """A unique name for each operation, which does not depend on their order."""
    ids = [as_text(operation.members.get("operationId")) for operation in operations]
    routes = [f"{operation.method} {operation.path}" for operation in operations]
    wanted = [
        spell_name(given) or spell_name(f"{operation.method.lower()} {operation.path}") or "call"
        for given, operation in zip(ids, operations, strict=True)
    ]
    wanted_counts, given_counts = Counter(wanted), Counter(ids)
    taken = set(wanted)
    names = []
    for name, given, route in zip(wanted, ids, routes, strict=True):
        is_its_own = wanted_counts[name] == 1 or (name == given and given_counts[given] == 1)
        if len(name) > 64 or not is_its_own:
            digest = route
            # The end of a long name is often what tells it from its neighbours.
            stem = name if len(name) <= 57 else f"{name[:32]}_{name[-24:]}"
            while name in taken:
                digest = hashlib.sha256(digest.encode()).hexdigest()
                name = f"{stem}_{digest[:6]}"
            taken.add(name)
        if given and given_counts[given] > 1:
            document.where = route
            document.report(f"Other operations have the operationId {given} too, so this one is named {name}.")
        names.append(name)
    return names
