"""The default release. It stands apart because `--help` and the pytest plugin must load quickly."""

DEFAULT_RELEASE = "1.0.0"
