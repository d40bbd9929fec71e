"""Writes the tables of reasons and causes in the troubleshooting page, from explain's table of advice."""

import re
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/reference/troubleshooting.md"
GENERATED = re.compile(r"(<!-- scripts/advice_page\.py writes.*?-->\n).*?(<!-- end -->)", re.DOTALL)


def read_table() -> dict[str, Any]:
    table: dict[str, Any] = yaml.safe_load((ROOT / "agent/explain/advice.yaml").read_text())
    return table


def advice_of(fixes: list[dict[str, Any]]) -> str:
    """Writes each value as a word in capitals, and leaves out a fix that only says more than the last."""
    said: list[str] = []
    for advice in (next(iter(fix)) for fix in fixes):
        if not said or not advice.startswith(said[-1]):
            said.append(advice)
    text = ".<br>".join(said)
    return re.sub(r"\$(\w+)", lambda name: re.sub("(?=[A-Z])", "_", name[1]).upper(), text) + "."


def facts_of(cause: str) -> str:
    """The named placeholders of the cause's sentence."""
    declared = re.search(rf'"{cause}",.*?;\n', (ROOT / "agent/base/causes.h").read_text(), re.DOTALL)
    names = re.findall(r"{(\w+)}", declared[0] if declared else "")
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def tables() -> str:
    reasons = ["| Reason | Means | Do |", "|---|---|---|"]
    causes = ["| Reason | Cause, with its own facts | Fixes |", "|---|---|---|"]
    for reason, row in read_table().items():
        reasons.append(f"| `{reason}` | {row['means']} | {row['do']} |")
        alike: dict[str, list[str]] = {}
        for cause, fixes in row.get("causes", {}).items():
            facts = facts_of(cause)
            alike.setdefault(advice_of(fixes), []).append(f"`{cause}` ({facts})" if facts else f"`{cause}`")
        for index, (advice, names) in enumerate(alike.items()):
            causes.append(f"| {'' if index else f'`{reason}`'} | {'<br>'.join(names)} | {advice} |")
    lead = "Some have particular causes. `explain` picks the fixes that apply, and fills in the capitals."
    return "\n".join(["", *reasons, "", lead, "", *causes, "", ""])


def current_page() -> str:
    """The page as it should be."""
    page, found = GENERATED.subn(lambda marks: marks[1] + tables() + marks[2], PAGE.read_text())
    if found != 1:
        raise ValueError(f"{PAGE} has lost the comments that mark its tables")
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page())
