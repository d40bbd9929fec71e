"""A MkDocs hook that reads Markdown as GitHub does, where the two differ, so that one text serves both."""

import re
from collections import Counter

from mkdocs.config.defaults import MkDocsConfig

TABLE_ROW = re.compile(r"^ *\|.*\|$", re.MULTILINE)
CODE_SPAN = re.compile(r"(`+).+?\1")


class Anchors:
    """Gives the anchors of one page's headings, in order. A repeated one ends in -1, -2 and so on."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, heading: str, separator: str = "-") -> str:
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", separator)
        repeats = self._seen[anchor]
        self._seen[anchor] += 1
        return f"{anchor}-{repeats}" if repeats else anchor


def unescape_pipes(row: re.Match[str]) -> str:
    """GitHub needs a backslash before a pipe in a table's code, and MkDocs would show that backslash."""
    return CODE_SPAN.sub(lambda code: code[0].replace(r"\|", "|"), row[0])


def on_page_markdown(markdown: str, config: MkDocsConfig, **_: object) -> str:
    config.mdx_configs["toc"]["slugify"] = Anchors()
    return TABLE_ROW.sub(unescape_pipes, markdown)
