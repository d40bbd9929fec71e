"""The references of settings and of chart values, each from a commented YAML file of defaults and its schema.

In such a file, a line "## Title" begins a section, and the comment right above a key describes that key.
Below an empty list, a commented-out item describes each of its fields at the end of the field's line.
"""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import takewhile
from operator import getitem
from typing import Any

import yaml

from scripts.reference.markdown import SourceError, described, table
from scripts.reference.schema import Schema, split_default, type_name, with_limits

ITEM_FIELD = re.compile(r" *# [- ] (\w+): .*?  # (.+)")
ESCAPED_LINK = re.compile(r"\\(\[[^]]+])\(docs/")

# The number of the line that a row comes from, and its cells.
Row = tuple[int, list[str]]


def linked(description: str) -> str:
    """A comment may link to the manual, by a path from the repository's root."""
    return ESCAPED_LINK.sub(r"\1(../", description)


def resolved(schema: Any, root: Schema) -> Any:
    """The schema with each $ref replaced by what it names."""
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return resolved(reduce(getitem, schema["$ref"].split("/")[1:], root), root)
    return {key: resolved(value, root) for key, value in schema.items()}


class Defaults:
    """A file of defaults. It must describe every key of its schema, except those inside `elsewhere`."""

    def __init__(self, text: str, elsewhere: tuple[str, ...]) -> None:
        self._lines = text.splitlines()
        self._elsewhere = elsewhere

    def rows(self, mapping: yaml.Node, schema: Schema, prefix: str = "") -> Iterator[Row]:
        for key, value in mapping.value:
            path, line = prefix + key.value, key.start_mark.line
            if key.value not in schema["properties"]:
                raise SourceError(f"{path} is not in the schema")
            field = schema["properties"][key.value]
            comment = self._comment_above(line)
            if "properties" in field:
                if comment:
                    yield line, [f"`{path}`", "object", "", linked(described(path, comment))]
                yield from self.rows(value, field, f"{path}.")
                continue
            description = with_limits(linked(described(path, comment)), field)
            yield line, [f"`{path}`", type_name(field), f"`{one_line(value)}`", description]
            if "items" in field and path not in self._elsewhere:
                for row in item_rows(f"{path}[]", field["items"], self._item_comments(line)):
                    yield line, row

        # The schema itself may describe a key that has no place in the file, such as Helm's `global`.
        if prefix.partition(".")[0] not in self._elsewhere:
            present = {key.value for key, _ in mapping.value}
            for name, field in schema["properties"].items():
                if name not in present:
                    described(prefix + name, field.get("description"))

    def _comment_above(self, line: int) -> str:
        above = takewhile(is_comment, reversed(self._lines[:line]))
        return " ".join(reversed([each.lstrip().removeprefix("#") for each in above]))

    def _item_comments(self, line: int) -> dict[str, str]:
        below = takewhile(is_comment, self._lines[line + 1 :])
        return {found[1]: found[2] for each in below if (found := ITEM_FIELD.fullmatch(each))}


def is_comment(line: str) -> bool:
    return line.lstrip().startswith("# ")


def one_line(node: yaml.Node) -> str:
    if isinstance(node, yaml.MappingNode):
        return "{" + ", ".join(f"{key.value}: {one_line(value)}" for key, value in node.value) + "}"
    if isinstance(node, yaml.SequenceNode):
        return "[" + ", ".join(map(one_line, node.value)) + "]"
    quote = '"' if isinstance(node, yaml.ScalarNode) and node.style else ""
    return f"{quote}{node.value}{quote}"


def item_rows(path: str, item: Schema, comments: dict[str, str]) -> Iterator[list[str]]:
    for name, field in item.get("properties", {}).items():
        description, default = split_default(described(f"{path}.{name}", comments.get(name)))
        if name in item.get("required", []):
            default = "**required**"
        yield [f"`{path}.{name}`", type_name(field), default, with_limits(description, field)]


def tables(text: str, schema: Schema, noun: str, elsewhere: tuple[str, ...] = ()) -> str:
    titles = [(number, line) for number, line in enumerate(text.splitlines()) if line.startswith("## ")]
    sections: dict[str, list[list[str]]] = {}
    document: Any = yaml.compose(text)
    for line, row in Defaults(text, elsewhere).rows(document, resolved(schema, schema)):
        above = [title for number, title in titles if number < line]
        if not above:
            raise SourceError(f"{row[0]} is above the first section")
        sections.setdefault(above[-1], []).append(row)
    header = [noun, "Type", "Default", "Description"]
    return "\n\n".join(f"{title}\n\n{table(header, rows)}" for title, rows in sections.items())
