"""Ruff finds a private name that is read from another object. This finds one that is inherited."""

import ast
from importlib import import_module

DOCUMENTED = {"_base_manager", "_default_manager", "_meta", "_state"}


def is_ours(cls):
    return cls.__module__.startswith(("apps.", "config."))


def list_private_names(definition):
    """Those that a class uses through `self`, `cls` or `super()`, and those that it sets."""
    used, made = set(), {getattr(node, "name", "") for node in definition.body}
    for node in ast.walk(definition):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            made.add(node.id)
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("self", "cls", "super()"):
            (made if isinstance(node.ctx, ast.Store) else used).add(node.attr)
    return [{n for n in names if n.startswith("_") and not n.endswith("__")} - DOCUMENTED for names in (used, made)]


def test_no_class_uses_or_overrides_a_librarys_private_parts(settings):
    import_module(settings.ROOT_URLCONF)
    names = {}
    for path in (*settings.BASE_DIR.glob("apps/**/*.py"), *settings.BASE_DIR.glob("config/**/*.py")):
        module = ".".join(path.relative_to(settings.BASE_DIR).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                names[getattr(import_module(module), node.name)] = list_private_names(node)
    found = set()
    for cls, (used, made) in names.items():
        ours = {name for base in cls.__mro__ if base in names for name in names[base][1]}
        theirs = {name for base in cls.__mro__ if not is_ours(base) for name in vars(base)}
        found |= {f"{cls.__module__}.{cls.__name__}.{name}" for name in (used - ours) | (made & theirs)}
    assert not found
