"""A MkDocs hook that brings every linked file of the repository into the site, under repository/.

A Markdown file becomes a page. So does a folder, as a list, and any other text file, as a listing with a
link to download it. A link to a file that does not exist is a warning, which fails a strict build.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel

# Brought in even if no page links to them, since the navigation does.
IN_NAVIGATION = ("CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md")
IMAGES = (".png", ".svg")
# The suffixes that are not the name of their language.
LANGUAGES = {".cc": "cpp", ".h": "cpp"}
# Code is matched too, so that what only looks like a link inside it is passed over.
CODE_OR_LINK = re.compile(r"(?P<ticks>`+).+?(?P=ticks)|\]\((?P<path>[^\s():#/][^\s():#]*)(?=[#)])", re.DOTALL)
UNSEARCHED = "---\nsearch: {exclude: true}\n---\n\n"

log = get_plugin_logger("repository_files")


class Site:
    """All paths are relative to the repository's root, and all URIs to the site's."""

    def __init__(self, files: Files, config: MkDocsConfig) -> None:
        self._files = files
        self._config = config
        self._root = Path(config.docs_dir).parent
        self._brought: set[str] = set()

    def relink(self, markdown: str, path: str, uri: str) -> str:
        """Points the links of the page from `path` at the site's copies, and brings those in."""

        def replace(found: re.Match[str]) -> str:
            if not found["path"]:
                return found[0]
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), found["path"]))
            return "](" + posixpath.relpath(self.bring(target, path), posixpath.dirname(uri))

        return CODE_OR_LINK.sub(replace, markdown)

    def bring(self, path: str, linked_from: str) -> str:
        """Returns the URI that shows `path`."""
        if path == "docs":
            return "README.md"
        if path.startswith("docs/"):
            return path.removeprefix("docs/")
        source = self._root / path
        copy = f"repository/{path}"
        uri = copy if source.suffix in (".md", *IMAGES) else f"{copy}.md"
        if path.startswith("..") or not source.exists():
            log.warning(f"{linked_from} links to {path}, which is not in the repository")
        elif path not in self._brought:
            self._brought.add(path)
            if source.is_dir():
                self._add(uri, self.relink(folder_page(source, path), path, uri))
            elif source.suffix == ".md":
                self._add(uri, self.relink(source.read_text(), path, uri))
            else:
                self._add(copy, source.read_bytes())
                if uri != copy:
                    self._add(uri, listing_page(source, path))
        return uri

    def _add(self, uri: str, content: str | bytes) -> None:
        self._files.append(
            File.generated(self._config, uri, content=content, inclusion=InclusionLevel.NOT_IN_NAV)
        )


def folder_page(folder: Path, path: str) -> str:
    entries = sorted(each for each in folder.iterdir() if each.name != "__pycache__")
    links = [f"- [`{each.name}{'/' * each.is_dir()}`]({folder.name}/{each.name})\n" for each in entries]
    return f"{UNSEARCHED}# {path}/\n\n{''.join(links)}"


def listing_page(file: Path, path: str) -> str:
    text = file.read_text(errors="replace").rstrip("\n")
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    language = LANGUAGES.get(file.suffix, file.suffix[1:])
    download = f'<a href="{file.name}" download>Download {file.name}</a>'
    return f"{UNSEARCHED}# {path}\n\n{download}\n\n{fence}{language}\n{text}\n{fence}\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    site = Site(files, config)
    for page in files.documentation_pages():
        page.content_string = site.relink(page.content_string, f"docs/{page.src_uri}", page.src_uri)
    for path in IN_NAVIGATION:
        site.bring(path, "mkdocs.yml")
    return files
