"""Writes JSON schemas of kvsync's kinds, for editors and kubeconform, from the chart's definitions."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

Schema = dict[str, Any]

DEFINITIONS = Path(__file__).parents[1] / "helm/kvsync/definitions"
DRAFT = {"$schema": "http://json-schema.org/draft-07/schema#"}


def convert(source: Schema, *, optional: bool = False) -> Schema:
    """Gives the schema that the API server applies under strict field validation, less its CEL rules."""
    schema = {key: value for key, value in source.items() if not key.startswith("x-kubernetes-")}
    if "properties" in source:
        required = source.get("required", [])
        schema["properties"] = {
            name: convert(each, optional=name not in required) for name, each in source["properties"].items()
        }
        schema["additionalProperties"] = False
    for key in ("items", "additionalProperties"):
        if isinstance(source.get(key), dict):
            schema[key] = convert(source[key])
    # The API server drops a field that has no value.
    if optional and "type" in schema:
        schema["type"] = [schema["type"], "null"]
        if "enum" in schema:
            schema["enum"] = [*schema["enum"], None]
    return schema


def kinds() -> Iterator[tuple[str, Schema, Schema]]:
    """Yields each kind's file name as kubeconform forms it, the fields that identify it, and its schema."""
    for path in sorted(DEFINITIONS.glob("*.yaml")):
        document = yaml.safe_load(path.read_text())
        for spec in (each["spec"] for each in document.get("items", [document])):
            group, kind = spec["group"], spec["names"]["kind"]
            for version in spec["versions"]:
                identity = {"apiVersion": {"const": f"{group}/{version['name']}"}, "kind": {"const": kind}}
                schema = convert(version["schema"]["openAPIV3Schema"])
                schema["properties"] |= identity | {"metadata": {"type": "object"}}
                yield f"{group}/{kind.lower()}_{version['name']}.json", identity, schema


def write(path: Path, schema: Schema) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(DRAFT | schema, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    choices = []
    for name, identity, schema in kinds():
        write(folder / name, schema)
        choices.append({"if": {"properties": identity, "required": list(identity)}, "then": schema})
    # An editor applies one schema to every document of a file. This one lets other tools' kinds pass.
    write(folder / "kvsync.json", {"allOf": choices})


if __name__ == "__main__":
    main()
