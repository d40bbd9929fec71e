"""The table, as text and as JSON."""

import json
import math
import os
import platform
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from tests.bench.figures import Results
from tests.bench.options import Sizes
from tests.bench.targets import Row

Sections = Mapping[str, Sequence[Row]]

_HEADINGS = ("", "Peer", "kvsync", "Ratio", "Target", "Limit", "Verdict")
_ALIGNMENT = "<>>><><"


def machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {models[0]}, {gib:.0f} GiB, Linux {platform.release()}"


def _quantity(value: float | None, unit: str = "") -> str:
    if value is None:
        return "-"
    if value == math.inf:
        return "never"
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return (f"{value:,.0f} {unit}" if abs(value) >= 100 else f"{value:.3g} {unit}").rstrip()


def _cells(row: Row) -> tuple[str, ...]:
    peer, ours, limit = (_quantity(each, row.unit) for each in (row.peer, row.ours, row.limit))
    return (
        f"  {row.title}",
        peer,
        ours,
        _quantity(row.ratio),
        row.target,
        limit if row.target else "",
        row.verdict,
    )


def verdicts(sections: Sections) -> Counter[str]:
    return Counter(row.verdict for rows in sections.values() for row in rows if row.verdict)


def as_table(sections: Sections) -> str:
    table: list[tuple[str, ...]] = []
    for name, rows in sections.items():
        table += [("",) * len(_HEADINGS), (name, *_HEADINGS[1:]), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(cells, _ALIGNMENT, widths, strict=True)
        )
        for cells in table
    ]
    return "\n".join(line.rstrip() for line in lines)


def as_text(sections: Sections, notes: Sequence[str]) -> str:
    counts = verdicts(sections)
    summary = ", ".join(f"{counts[each]} {each}" for each in ("met", "missed", "not judged"))
    return "\n".join([as_table(sections), "", f"Targets: {summary}.", *notes])


def as_json(sections: Sections, notes: Sequence[str], sizes: Sizes, results: Results) -> str:
    table = {
        name: [
            asdict(row) | {"title": row.title.strip(), "ratio": row.ratio, "verdict": row.verdict}
            for row in rows
        ]
        for name, rows in sections.items()
    }
    document = {"notes": notes, "sizes": asdict(sizes), "table": table, "figures": asdict(results)}
    # JSON has no infinity.
    return json.dumps(json.loads(json.dumps(document), parse_constant=lambda _: "never"), indent=2) + "\n"
