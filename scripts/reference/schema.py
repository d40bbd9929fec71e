"""Puts a JSON schema's type and limits into words."""

import re
from typing import Any

from scripts.reference.markdown import codes

Schema = dict[str, Any]

RANGES = (
    ("minimum", "maximum", ""),
    ("minLength", "maxLength", " characters"),
    ("minItems", "maxItems", " items"),
    ("minProperties", "maxProperties", " entries"),
)


def element(schema: Schema) -> Schema | None:
    """The schema of a list's items, or of a map's values."""
    inner = schema.get("items") or schema.get("additionalProperties")
    return inner if isinstance(inner, dict) else None


def type_name(schema: Schema) -> str:
    if inner := element(schema):
        container = "list" if "items" in schema else "map"
        return f"{container} of {type_name(inner).replace('list', 'lists', 1).removesuffix('s')}s"
    if schema.get("format") == "date-time":
        return "timestamp"
    name = schema.get("type", "string")
    return name if isinstance(name, str) else " or ".join(name)


def ranges(schema: Schema) -> list[str]:
    said = []
    for low, high, unit in RANGES:
        if low in schema and high in schema:
            said.append(f"{schema[low]:,} to {schema[high]:,}{unit}")
        elif high in schema:
            said.append(f"at most {schema[high]:,}{unit}")
        elif low in schema:
            said.append("not empty" if unit and schema[low] == 1 else f"at least {schema[low]:,}{unit}")
    return said


def limits(schema: Schema) -> list[str]:
    said = [f"one of {codes(schema['enum'])}"] if "enum" in schema else []
    said += ranges(schema)
    if "pattern" in schema:
        said.append(f"matches `{schema['pattern']}`")
    if keys := schema.get("x-kubernetes-list-map-keys"):
        said.append(f"no two with the same {codes(keys)}")
    if (inner := element(schema)) and (each := limits(inner)):
        said.append(f"each {'item' if 'items' in schema else 'value'}: {', '.join(each)}")
    return said


def with_limits(description: str, schema: Schema) -> str:
    said = "; ".join(limits(schema))
    if not said:
        return description
    if "enum" in schema:
        return f"{description}<br>*Allowed:* {said.removeprefix('one of ')}."
    return f"{description}<br>*Limits:* {said}."


def split_default(description: str) -> tuple[str, str]:
    """Takes off a last sentence "Defaults to X.", which states a default that the schema does not apply."""
    found = re.fullmatch(r"(.+) Defaults to (.+)\.", description)
    return (found[1], found[2]) if found else (description, "")
