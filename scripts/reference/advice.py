"""The tables of reasons and causes in the troubleshooting page, from explain's table of advice."""

import re
from typing import Any

from scripts.reference.markdown import SourceError, codes, table


def advice_of(fixes: list[dict[str, Any]]) -> str:
    """Writes each value as a word in capitals, and leaves out a fix that only says more than the last."""
    said: list[str] = []
    for advice in (next(iter(fix)) for fix in fixes):
        if not said or not advice.startswith(said[-1]):
            said.append(advice)
    text = ".<br>".join(said)
    return re.sub(r"\$(\w+)", lambda name: re.sub("(?=[A-Z])", "_", name[1]).upper(), text) + "."


def facts_of(cause: str, declarations: str) -> str:
    """The named placeholders of the cause's sentence."""
    declared = re.search(rf'"{cause}",.*?;\n', declarations, re.DOTALL)
    return codes(dict.fromkeys(re.findall(r"{(\w+)}", declared[0] if declared else "")))


def tables(advice: dict[str, Any], declarations: str) -> str:
    reasons, causes = [], []
    for reason, row in advice.items():
        if not row.get("means") or not row.get("do"):
            raise SourceError(f"{reason} has no description")
        reasons.append([f"`{reason}`", row["means"], row["do"]])
        alike: dict[str, list[str]] = {}
        for cause, fixes in row.get("causes", {}).items():
            facts = facts_of(cause, declarations)
            alike.setdefault(advice_of(fixes), []).append(f"`{cause}` ({facts})" if facts else f"`{cause}`")
        for index, (fix, names) in enumerate(alike.items()):
            causes.append(["" if index else f"`{reason}`", "<br>".join(names), fix])
    return "\n\n".join(
        [
            table(["Reason", "What it means", "What to do"], reasons),
            "Some reasons have more specific causes. `kvsync explain` picks the fixes that apply to your\n"
            "failure, and replaces the words in capitals with your own values.",
            table(["Reason", "Cause (and its facts)", "Fixes"], causes),
        ]
    )
