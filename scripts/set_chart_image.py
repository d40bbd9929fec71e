"""Changes the default image in a copy of the chart, and keeps the comments of its values.yaml."""

import argparse
import json
import re
from pathlib import Path


def set_image(values: str, field: str, value: object) -> str:
    line = re.compile(rf"^(image:\n(?: .*\n)*?  {field}: ).*$", re.MULTILINE)
    changed, found = line.subn(lambda match: match[1] + json.dumps(value), values)
    if found != 1:
        raise ValueError(f"values.yaml has no line for image.{field}")
    return changed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", type=Path)
    parser.add_argument("--repository")
    parser.add_argument("--tag")
    parser.add_argument("--architectures", nargs="+")
    fields = vars(parser.parse_args())
    path = fields.pop("chart") / "values.yaml"
    values = path.read_text()
    for field, value in fields.items():
        if value is not None:
            values = set_image(values, field, value)
    path.write_text(values)


if __name__ == "__main__":
    main()
