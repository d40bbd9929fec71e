"""The field reference, from the CustomResourceDefinitions: a section for each object, and each shape once."""

from dataclasses import dataclass
from typing import Any

from scripts.reference.markdown import codes, described, table
from scripts.reference.schema import Schema, split_default, type_name, with_limits
from scripts.site.github_markdown import Anchors

# An object that only adds to one with this many fields lists just its additions.
MANY_FIELDS = 10


@dataclass
class Section:
    """Describes one shape of object."""

    heading: str
    schema: Schema
    # The description of each field that has this shape, by its kind and its path.
    uses: dict[tuple[str, str], str]
    body: list[str]

    def link(self, text: str = "") -> str:
        return f"[{text or self.heading}](#{Anchors()(self.heading)})"

    def text(self) -> str:
        descriptions = set(self.uses.values())
        lead = list(descriptions) if len(descriptions) == 1 else []
        if len(self.uses) > 1:
            kinds = dict.fromkeys(kind for kind, _ in self.uses)
            places = [f"{kind} at {codes(path for its, path in self.uses if its == kind)}" for kind in kinds]
            lead.append(f"Used in {', and in '.join(places)}.")
        return "\n\n".join([f"### {self.heading}", *lead, *self.body])


def rules(schema: Schema) -> list[str]:
    return [
        described(each["rule"], each.get("message")) for each in schema.get("x-kubernetes-validations", [])
    ]


def shape(schema: Schema) -> object:
    return schema["properties"], schema.get("required"), rules(schema)


class Reference:
    def __init__(self) -> None:
        self.sections: list[Section] = []

    def section(self, kind: str, path: str, schema: Schema, description: str) -> Section:
        """Finds the section for an object, or adds it and those for the objects inside it."""
        for known in self.sections:
            if shape(known.schema) == shape(schema):
                known.uses[kind, path] = description
                return known
        repeated = "." not in path or any(path == known.heading for known in self.sections)
        section = Section(f"{kind} {path}" if repeated else path, schema, {(kind, path): description}, [])
        own = schema["properties"]
        for known in self.sections:
            shared = known.schema["properties"]
            if len(shared) >= MANY_FIELDS and shared.items() <= own.items():
                section.body.append(f"It has every field of {known.link()}, and also:")
                own = {name: field for name, field in own.items() if name not in shared}
        self.sections.append(section)

        rows = [["Field", "Type", "Default", "Description"]]
        for name, field in own.items():
            required = name in schema.get("required", [])
            rows.append([f"`{name}`", *self._cells(kind, f"{path}.{name}", field, required)])
        if path.startswith("status"):
            rows = [[name, its_type, text] for name, its_type, _, text in rows]
        section.body.append(table(rows[0], rows[1:]))
        if said := rules(schema):
            section.body += ["Rules:", "\n".join(f"- {rule}" for rule in said)]
        return section

    def _cells(self, kind: str, path: str, field: Schema, required: bool) -> list[str]:
        description, default = split_default(described(f"{kind} {path}", field.get("description")))
        if required:
            default = "**required**"
        elif field["type"] == "boolean":
            default = default or "`false`"
        held = field.get("items", field)
        if held.get("properties"):
            inner = self.section(kind, path + "[]" * ("items" in field), held, description)
            return [inner.link(type_name(field)), default, with_limits(description, field)]
        own_rules = "".join(f"<br>*Rule:* {rule}." for rule in rules(field))
        return [type_name(field), default, with_limits(description, field) + own_rules]

    def kind(self, definition: dict[str, Any]) -> list[str | Section]:
        names = definition["names"]
        kind = names["kind"]
        root = definition["versions"][0]["schema"]["openAPIV3Schema"]
        scope = "cluster-scoped" if definition["scope"] == "Cluster" else "namespaced"
        parts: list[str | Section] = [
            described(kind, root.get("description")),
            f"This kind is {scope}, and its short name is `{names['shortNames'][0]}`.",
        ]
        for name in ("spec", "status"):
            schema, before = root["properties"][name], len(self.sections)
            section = self.section(kind, name, schema, described(f"{kind} {name}", schema.get("description")))
            parts += self.sections[before:] or [f"### {kind} {name}", f"It is the same as {section.link()}."]
        return parts


def kinds(definitions: list[dict[str, Any]]) -> list[str]:
    """The text for each definition, in order."""
    reference = Reference()
    # A section's text names all its uses, so it is made only once every kind has been read.
    outlines = [reference.kind(each["spec"]) for each in definitions]
    return [
        "\n\n".join(part if isinstance(part, str) else part.text() for part in parts) for parts in outlines
    ]
