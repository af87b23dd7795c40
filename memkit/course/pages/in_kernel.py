"""An IPython extension that makes outputs fit for a page, which has no kernel behind it."""

import warnings
from typing import Any

import memkit
from memkit.errors import MemkitWarning

#: The type of an output that is a whole exported explorer.
EXPLORER_PAGE = "text/x-memkit-explorer"


def load_ipython_extension(shell: Any) -> None:
    bundles = shell.display_formatter.mimebundle_formatter
    # By name, since most notebooks need not import the widgets.
    bundles.for_type_by_name("memkit.viz.explorer.widget", "Explorer", _exported)
    bundles.for_type_by_name("memkit.viz.chooser", "Chooser", _needs_python)
    # The usual form starts with the path of the code that warned.
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"


def _exported(explorer: "memkit.Explorer") -> dict[str, str]:
    # The command has masked the memory already, and has warned the person who runs it.
    with warnings.catch_warnings(action="ignore", category=MemkitWarning):
        return {EXPLORER_PAGE: explorer.to_html(secrets="keep")}


def _needs_python(_: "memkit.Chooser") -> dict[str, str]:
    return {"text/markdown": "*In a running notebook, the proposals are here with boxes to tick.*"}
