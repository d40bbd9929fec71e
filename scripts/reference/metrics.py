"""The reference of metrics and alerts, from their declarations and the notes in metrics.yaml."""

import re
from typing import Any

from scripts.reference.markdown import SourceError, codes, described, table

NAME = r'"((?:kvsync|process)_\w+)"'
# The declaring function or its argument gives the type. A metric with neither is in the table of gauges.
DECLARATION = re.compile(
    rf'(?:(Histogram|Counter)\(\s*)?{NAME}(?:,((?:\s*"[^"]*")+)(?:,\s*MetricType::(\w+))?)?'
)


def declared(source: str) -> dict[str, tuple[str, str]]:
    """The type and the help of each metric in C++ source."""
    return {
        name: ((function or argument or "Gauge").lower(), described(name, "".join(literals.split('"')[1::2])))
        for function, name, literals, argument in DECLARATION.findall(source)
    }


def metric_tables(source: str, sections: dict[str, dict[str, Any]]) -> str:
    metrics = declared(source)
    if unmatched := metrics.keys() ^ {name for notes in sections.values() for name in notes}:
        raise SourceError(f"{codes(sorted(unmatched))} must be both declared and listed in metrics.yaml")
    parts = []
    for title, notes in sections.items():
        rows = []
        for name, note in notes.items():
            kind, text = metrics[name]
            description = f"{text} {note.get('note', '')}".strip()
            rows.append([f"`{name}`", codes(note.get("labels", [])), kind, description])
        parts += [f"### {title}", table(["Metric", "Labels", "Type", "Description"], rows)]
    return "\n\n".join(parts)


def without_templates(summary: str) -> str:
    """Writes each label as a word in capitals."""
    summary = re.sub(r"{{ with (\S+) }}{{ \. }}(.*?){{ end }}", r"{{ \1 }}\2", summary)
    return re.sub(r"{{[^}]*\$labels\.(\w+)[^}]*}}", lambda label: label[1].upper(), summary)


def alert_table(alerts: dict[str, Any], notes: dict[str, str]) -> str:
    rules = {rule["alert"]: rule for group in alerts["groups"] for rule in group["rules"]}
    if unknown := notes.keys() - rules.keys():
        raise SourceError(f"metrics.yaml has notes for {codes(sorted(unknown))}, which is no alert")
    rows = []
    for name, rule in rules.items():
        summary = described(name, without_templates(rule["annotations"].get("summary", "")))
        rows.append(
            [
                f"[`{name}`](../runbook.md#{name.lower()})",
                rule["labels"]["severity"],
                rule.get("for", "0m"),
                f"{summary} {notes.get(name, '')}".strip(),
            ]
        )
    return table(["Alert", "Severity", "After", "Meaning"], rows)
