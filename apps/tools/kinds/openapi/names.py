import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from apps.tools.entries import NAME


def spell_name(text: str) -> str:
    """Letters, digits, underscores and hyphens, at any length. Empty if nothing readable is left."""
    if NAME.fullmatch(text):
        return text
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    name = re.sub(r"[^A-Za-z0-9-]+", "_", plain).strip("_")
    return name if re.search("[A-Za-z]", name) else ""


def name_commands(operations: Sequence[tuple[str, str, str]]) -> list[str]:
    """A unique name for each (operationId, method, path), which does not depend on their order."""
    wanted = [spell_name(given) or spell_name(f"{method.lower()} {path} ") for given, method, path in operations]
    wanted_counts, given_counts = Counter(wanted), Counter(given for given, _, _ in operations)
    taken = set(wanted)
    names = []
    for name, (given, method, path) in zip(wanted, operations, strict=True):
        is_its_own = wanted_counts[name] == 1 or (name == given and given_counts[given] == 1)
        if len(name) > 64 or not is_its_own:
            digest = f"{method} {path}"
            # The end of a long name is often what tells it from its neighbours.
            stem = name if len(name) <= 57 else f"{name[:32]}_{name[-24:]}"
            while name in taken:
                digest = hashlib.sha256(digest.encode()).hexdigest()
                name = f"{stem}_{digest[:6]}"
            taken.add(name)
        names.append(name)
    return names
