"""The generated reference pages match their sources, and a source cannot leave an entry undescribed."""

import pytest

from scripts.reference import fields, metrics, options, pages
from scripts.reference.markdown import SourceError

SETTINGS = "config/kvsync.yaml"


def test_the_pages_are_what_their_sources_give():
    stale = [page.name for page, text in pages.current_pages().items() if page.read_text() != text]
    assert not stale, "run python -m scripts.reference"


def test_a_field_needs_a_description():
    (push,) = pages.load("helm/kvsync/definitions/pushes.yaml")["items"]
    spec = push["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    del spec["properties"]["data"]["items"]["properties"]["encode"]["description"]
    with pytest.raises(SourceError, match=r"KeyVaultPush spec\.data\[\]\.encode has no description"):
        fields.kinds([push])


@pytest.mark.parametrize(
    ("removed", "setting"),
    [
        ("  # The port of the NMI", r"node\.nmiPort"),
        ("  pollBudget:", r"node\.pollBudget"),
        ("#   queueSuffix:", r"clouds\[\]\.queueSuffix"),
    ],
)
def test_every_setting_of_the_schema_needs_a_comment(removed, setting):
    text = "\n".join(line for line in pages.read(SETTINGS).splitlines() if not line.startswith(removed))
    with pytest.raises(SourceError, match=f"{setting} has no description"):
        options.tables(text, pages.load("config/settings.schema.yaml"), "Setting")


@pytest.mark.parametrize(
    ("source", "fault"),
    [
        ('Counter("kvsync_new_total", "")', "kvsync_new_total has no description"),
        ('Counter("kvsync_new_total", "New.")', "`kvsync_new_total` must be both declared and listed"),
    ],
)
def test_a_metric_needs_help_and_an_entry_for_its_labels(source, fault):
    with pytest.raises(SourceError, match=fault):
        metrics.metric_tables(source, {})


def test_an_alert_needs_a_summary():
    alerts = {"groups": [{"rules": [{"alert": "KvsyncNew", "annotations": {}}]}]}
    with pytest.raises(SourceError, match="KvsyncNew has no description"):
        metrics.alert_table(alerts, {})
