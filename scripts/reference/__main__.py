"""`python -m scripts.reference` rewrites the generated parts of the reference pages from their sources."""

import sys

from scripts.reference.markdown import SourceError
from scripts.reference.pages import current_pages

try:
    for path, text in current_pages().items():
        path.write_text(text)
except SourceError as error:
    sys.exit(f"scripts.reference: {error}")
