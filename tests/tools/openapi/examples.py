"""Makes arguments from a schema, knowing nothing of where the schema came from."""

import math
import re
import string
from functools import cache

from hypothesis import Phase, find, settings
from hypothesis import strategies as st


def make_value(schema, definitions, random, depth=0):
    """Near the top it fills in about half of what is optional, and further down only what is required."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].removeprefix("#/$defs/")]
    if "enum" in schema:
        return random.choice([value for value in schema["enum"] if value not in ("", None)] or schema["enum"])
    if "anyOf" in schema or "allOf" in schema:
        rest = {key: value for key, value in schema.items() if key not in ("anyOf", "allOf")}
        for choice in schema.get("allOf", [schema]):
            branch = random.choice(choice["anyOf"])
            branch = definitions[branch["$ref"].removeprefix("#/$defs/")] if "$ref" in branch else branch
            properties = rest.get("properties", {}) | branch.get("properties", {})
            required = rest.get("required", []) + branch.get("required", [])
            rest = rest | branch | ({"properties": properties, "required": required} if properties or required else {})
        return make_value(rest, definitions, random, depth + 1)
    kind = schema.get("type", "object" if "required" in schema else "string")
    kind = kind[0] if isinstance(kind, list) else kind
    if kind == "object":
        return _make_object(schema, definitions, random, depth)
    if kind == "array":
        leading = schema.get("prefixItems", [])
        if schema.get("uniqueItems") and schema["items"].get("type") == "integer":
            return [_make_number(schema["items"], "integer") + step for step in range(schema.get("minItems", 1))]
        count = max(schema.get("minItems", int(depth < 3)) - len(leading), 0)
        return [make_value(item, definitions, random, depth + 1) for item in leading + [schema["items"]] * count]
    if kind == "string":
        least, most = schema.get("minLength", 1), schema.get("maxLength", 1000)
        return _match(schema["pattern"], least, most) if "pattern" in schema else "a é&/".ljust(least, "x")[:most]
    return {"boolean": False, "null": None}[kind] if kind in ("boolean", "null") else _make_number(schema, kind)


def _make_object(schema, definitions, random, depth):
    properties = schema.get("properties", {})
    names = [name for name in properties if depth < 3 and random.random() < 0.5] + schema.get("required", [])
    names += [other for name in names for other in schema.get("dependentRequired", {}).get(name, ())]
    value = {
        name: make_value(properties.get(name, {}), definitions, random, depth + 1) for name in dict.fromkeys(names)
    }
    if len(value) < schema.get("minProperties", 0):
        name, member = next(iter(properties.items()), ("key", schema.get("additionalProperties")))
        value[name] = make_value(member if isinstance(member, dict) else {}, definitions, random, depth + 1)
    return value


def _make_number(schema, kind):
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
    if kind == "number" and high - low <= 1:
        return (low + high) / 2
    step = schema.get("multipleOf", 1)
    if low > -math.inf:
        return (math.floor(low / step) + 1 if "exclusiveMinimum" in schema else math.ceil(low / step)) * step
    return min(0, high - 1)


@cache
def _match(pattern, least, most):
    def fits(text):
        return least <= len(text) <= most and not re.search(r"(^|[/\\])\.\.?($|[/\\;])", text)

    texts = st.from_regex(pattern, alphabet=string.ascii_letters + string.digits + string.punctuation + " ")
    return find(texts, fits, settings=settings(phases=[Phase.generate], max_examples=500))
