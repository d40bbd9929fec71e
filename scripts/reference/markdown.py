"""The pieces of Markdown that all generators write."""

import re
from collections.abc import Iterable, Sequence

CODE_OR_MARKUP = re.compile(r"(`[^`]*`)|[*<\[]|(?<!\w)_")


class SourceError(Exception):
    """A source lacks something that its reference page needs."""


def described(name: str, description: str | None) -> str:
    """The description as Markdown. Only backticks are markup in a source; all else stays text."""
    if not description or not description.strip():
        raise SourceError(f"{name} has no description")
    text = " ".join(description.split())
    return CODE_OR_MARKUP.sub(
        lambda found: found[1] or ("&lt;" if found[0] == "<" else "\\" + found[0]), text
    )


def codes(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])
