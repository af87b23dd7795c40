"""The defaults. This imports nothing, so that `--help` and the pytest plugin load quickly."""

DEFAULT_RELEASE = "1.0.0"
DEFAULT_MODEL = "english"
#: The most tokens that a served ranked search may take.
DEFAULT_BUDGET = 1500
