"""A MkDocs hook that marks up code blocks, tables and pictures for the theme and for stylesheets/site.css."""

import html
import itertools
import re

CODE_BLOCK = re.compile(r'<div class="language-(console|text) highlight">(.*?)</div>', re.DOTALL)
# A line that starts with the prompt, and the lines that backslashes join to it.
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)
TABLE = re.compile(r"<table>(.*?)</table>", re.DOTALL)
PICTURE = re.compile(r'<p>(<img [^>]*src="([^"]+)"[^>]*>)</p>')
# A cell of more characters than this is prose.
SHORT_CELL = 30


def text_of(markup: str) -> str:
    return html.unescape(re.sub(r"<[^>]*>", "", markup))


def mark_code(block: re.Match[str]) -> str:
    """The copy button of a session copies only its commands. Output alone has no button."""
    language, content = block.groups()
    commands = "\n".join(COMMAND.findall(text_of(content))) if language == "console" else ""
    if commands:
        return f'<div class="highlight" data-copy="{html.escape(commands)}">{content}</div>'
    return f'<div class="highlight output no-copy">{content}</div>'


def mark_table(table: re.Match[str]) -> str:
    """Gives each cell its column's heading, for a phone to show, and says whether the last column is prose.

    The marks are attributes, because the theme styles only tables that have no class.
    """
    headings = [text_of(each) for each in re.findall(r"<th\b[^>]*>(.*?)</th>", table[1])]
    labels = itertools.cycle(headings)
    content = re.sub(r"<td\b", lambda _: f'<td data-label="{html.escape(next(labels))}"', table[1])
    last_cells = re.findall(r"<td\b[^>]*>(.*)</td>\n</tr>", table[1])
    marks = ""
    if len(headings) > 2:
        marks += " data-wide"
    if any(len(text_of(cell)) > SHORT_CELL for cell in last_cells):
        marks += " data-prose"
    return f"<table{marks}>{content}</table>"


def on_page_content(content: str, **_: object) -> str:
    content = CODE_BLOCK.sub(mark_code, content)
    content = TABLE.sub(mark_table, content)
    return PICTURE.sub(r'<p class="picture"><a href="\2" title="Open at full size">\1</a></p>', content)
