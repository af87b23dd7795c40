"""The rule for `--model`, which `search` and `serve` share."""

import warnings

import typer

from memkit.defaults import DEFAULT_MODEL
from memkit.errors import MemkitWarning, UsageError


def reject_model(context: typer.Context, remedy: str) -> None:
    """Object to `--model` where nothing uses it. Naming the default one is only a warning."""
    message = f"--model is for search by meaning. Add {remedy}."
    if context.params["model"] != DEFAULT_MODEL:
        raise UsageError(message)
    source = context.get_parameter_source("model")
    if source and source.name == "COMMANDLINE":
        warnings.warn(message, MemkitWarning, stacklevel=1)
