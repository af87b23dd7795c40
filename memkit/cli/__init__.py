"""The command line. Commands import what they need when they run, so that --help is quick."""

from memkit.cli.commands import app, main

__all__ = ["app", "main"]
