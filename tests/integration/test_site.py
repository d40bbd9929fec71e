"""mkdocs.yml and its hooks, on a small repository."""

import html
import re
import subprocess
import sys

import pytest
import yaml

from tests.support.process import ROOT

BLOCKS = r"""# Contributing

1. In a list:

    ```console
    $ echo "<a>" \
        && true
    <a>
      # printed, not typed
    $ echo '$ b'
    ```

```text
$ printed
```

```sh
typed
```

| Field | `"Type"` | Description |
|---|--:|---|
| a | | A sentence that is long enough to be prose. |

| Feature | Tool |
|---|---|
| A sentence that is long enough to be prose. | Yes |

![Flow](docs/flow.svg)
"""
FILES = {
    "CHANGELOG.md": "# Changes\n\nSee [home](docs/README.md#a--b-1) and [one](examples/app/one.yaml).\n",
    "CONTRIBUTING.md": BLOCKS,
    "SECURITY.md": "# Security\n",
    "docs/flow.svg": "<svg/>",
    "examples/app/one.yaml": "# ```\nkind: <One>\n",
    "examples/two.yaml": "kind: Two\n",
    "docs/README.md": "# Home\n\n## A & `b`\n\n## A & `b`\n\n[All](../examples/), `[code](../absent)`\n\n"
    "| Pattern |\n|---|\n| `x\\|y` |\n",
}


def build(folder, changes):
    config = yaml.safe_load((ROOT / "mkdocs.yml").read_text())
    config["hooks"] = [str(ROOT / hook) for hook in config["hooks"]]
    config["theme"]["custom_dir"] = str(ROOT / config["theme"]["custom_dir"])
    config["nav"] = ["README.md", "repository/CHANGELOG.md"]
    for path, text in (FILES | changes | {"mkdocs.yml": yaml.safe_dump(config)}).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    done = build(folder, {})
    assert done.returncode == 0, done.stderr
    return lambda path: (folder / "build/site" / path).read_text()


def test_linked_files_and_folders_become_pages(site):
    assert 'href="repository/examples.html"' in site("index.html")
    assert 'href="examples/two.yaml.html"' in site("repository/examples.html")
    assert 'href="examples/app/one.yaml.html"' in site("repository/CHANGELOG.html")
    assert "&lt;One&gt;" in site("repository/examples/app/one.yaml.html")
    assert site("repository/examples/app/one.yaml") == FILES["examples/app/one.yaml"]


def test_markdown_is_read_as_github_reads_it(site):
    assert 'id="a--b"' in site("index.html")
    assert 'id="a--b-1"' in site("index.html")
    assert "<code>x|y</code>" in site("index.html")
    assert "<code>[code](../absent)</code>" in site("index.html")


def test_only_commands_can_be_copied(site):
    page = site("repository/CONTRIBUTING.html")
    [copied] = re.findall(r'data-copy="([^"]*)"', page)
    assert html.unescape(copied) == "echo \"<a>\" \\\n    && true\necho '$ b'"
    [output] = re.findall(r"no-copy.*?</div>", page, re.DOTALL)
    assert "$ printed" in output


def test_tables_and_pictures_are_marked_for_small_screens(site):
    page = site("repository/CONTRIBUTING.html")
    assert re.findall(r"<table(.*?)>", page) == [" data-wide data-prose", ""]
    labels = [html.unescape(each) for each in re.findall(r'data-label="([^"]*)"', page)]
    assert labels == ["Field", '"Type"', "Description", "Feature", "Tool"]
    assert '<p class="picture"><a href="../flow.svg"' in page


def test_each_broken_link_and_forgotten_page_fails_the_build(tmp_path):
    links = "[a](docs/gone.md) [b](docs/README.md#nowhere) [c](examples/lost.yaml)\n"
    done = build(tmp_path, {"SECURITY.md": links, "docs/forgotten.md": "# Forgotten\n"})
    assert done.returncode == 1
    warnings = done.stderr.split("WARNING")[1:]
    for fault in ("gone.md", "#nowhere", "examples/lost.yaml", "forgotten.md"):
        assert any(fault in warning.partition("INFO")[0] for warning in warnings), done.stderr
