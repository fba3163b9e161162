"""One file that holds a finished run, and its replay on any installation. docs/bundles.md has the format."""
