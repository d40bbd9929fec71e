"""Which generator fills which page. The prose around the marked parts of a page is written by hand."""

import re
from pathlib import Path
from typing import Any

import yaml

from scripts.reference import advice, fields, metrics, options
from scripts.reference.markdown import SourceError

ROOT = Path(__file__).parents[2]
MARKED = re.compile(r"(<!-- [^>]* writes [^>]*-->\n).*?(<!-- end -->)", re.DOTALL)
# Chart values that hold settings, or a list of a Kubernetes type.
DESCRIBED_ELSEWHERE = ("config", "hostAliases", "networkPolicy.from")


def read(path: str) -> str:
    return (ROOT / path).read_text()


def load(path: str) -> Any:
    return yaml.safe_load(read(path))


def filled(page: Path, parts: list[str]) -> str:
    """The page with one of `parts` between each pair of marks."""
    text = page.read_text()
    if len(MARKED.findall(text)) != len(parts):
        raise SourceError(f"{page.name} must have {len(parts)} pairs of comments that mark generated text")
    remaining = iter(parts)
    return MARKED.sub(lambda marks: f"{marks[1]}\n{next(remaining)}\n\n{marks[2]}", text)


def current_pages() -> dict[Path, str]:
    """Each page as it should be."""
    definitions = [
        definition
        for name in ("secrets", "vaults", "pushes")
        for definition in load(f"helm/kvsync/definitions/{name}.yaml")["items"]
    ]
    declarations = "".join(path.read_text() for path in sorted(ROOT.glob("metrics/*.cc")))
    notes = load("scripts/reference/metrics.yaml")
    parts = {
        "fields": fields.kinds(definitions),
        "settings": [
            options.tables(read("config/kvsync.yaml"), load("config/settings.schema.yaml"), "Setting")
        ],
        "values": [
            options.tables(
                read("helm/kvsync/values.yaml"),
                load("helm/kvsync/values.schema.json"),
                "Value",
                DESCRIBED_ELSEWHERE,
            )
        ],
        "metrics": [
            metrics.metric_tables(declarations, notes["metrics"]),
            metrics.alert_table(load("helm/kvsync/monitoring/alerts.yaml"), notes["alerts"]),
        ],
        "troubleshooting": [advice.tables(load("agent/explain/advice.yaml"), read("agent/base/causes.h"))],
    }
    pages = {ROOT / f"docs/reference/{name}.md": texts for name, texts in parts.items()}
    return {page: filled(page, texts) for page, texts in pages.items()}
