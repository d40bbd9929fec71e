"""kvsync and its peers, measured side by side. docs/explanation/performance.md has the method."""
