"""Every whole kvsync resource that the README and the manual show passes `kvsync validate`."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from tests.support.command_line import kvsync
from tests.support.process import ROOT

YAML_BLOCK = re.compile(r"^( *)```ya?ml\b.*\n((?:.*\n)*?)\1```", re.MULTILINE)
KVSYNC_VERSION = re.compile(r"""^apiVersion: ["']?kvsync\.io/""", re.MULTILINE)
KIND = re.compile(r"^kind: ", re.MULTILINE)


def count_resources(block):
    # The text is not parsed here, or a block with broken YAML would be passed over.
    documents = re.split(r"^---.*\n", block, flags=re.MULTILINE)
    return sum(1 for each in documents if KVSYNC_VERSION.search(each) and KIND.search(each))


def examples(markdown):
    """The YAML blocks that hold a whole kvsync resource, by the line of their opening fence."""
    blocks = {
        markdown.count("\n", 0, found.start()) + 1: textwrap.dedent(found[2])
        for found in YAML_BLOCK.finditer(markdown)
    }
    return {line: block for line, block in blocks.items() if count_resources(block)}


def faults(markdown):
    found = []
    for fence, block in examples(markdown).items():
        done = kvsync("validate", "-f", "-", "-o", "json", stdin=block)
        report = json.loads(done.stdout)
        found += [f"block at line {fence}: {each['field']}: {each['message']}" for each in report["errors"]]
        # validate skips kinds that it does not know, which must not count as passing.
        if not report["errors"] and len(report["passed"]) < count_resources(block):
            found.append(f"block at line {fence}: a resource was skipped")
    return found


def pages():
    every = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    return [page.relative_to(ROOT) for page in every if examples(page.read_text())]


@pytest.mark.parametrize("page", pages(), ids=str)
def test_the_resources_on_a_page_are_valid(page):
    assert faults((ROOT / page).read_text()) == []


def test_the_manual_is_searched():
    assert Path("docs/how-to/resources.md") in pages()


SAMPLE = """\
```yaml
data: [{only: a fragment}]
```

1. A step:

    ```yaml
    apiVersion: kvsync.io/v1
    kind: KeyVaultSecret
    metadata: {name: shop}
    spec:
      vaultRef: {name: shop}
      data: [{key: A, objectName: a}]
    ```
"""


@pytest.mark.parametrize(
    ("right", "wrong"), [("objectName", "objectname"), ("KeyVaultSecret", "KeyVaultSecrit"), ("a}]", "a}")]
)
def test_a_mistake_in_an_indented_block_is_found(right, wrong):
    assert faults(SAMPLE) == []
    found = faults(SAMPLE.replace(right, wrong))
    assert {each.partition(":")[0] for each in found} == {"block at line 7"}
