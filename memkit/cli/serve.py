"""`memkit serve`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from memkit.cli.output import Model, Server
from memkit.defaults import DEFAULT_BUDGET, DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError


def serve(
    file: Annotated[
        Path | None, typer.Option(envvar="MEMORY_FILE_PATH", help="The memory file.")
    ] = None,
    server: Server = DEFAULT_RELEASE,
    search: Annotated[
        str, typer.Option(help="exact, as the release searches; ranked, by words; or meaning.")
    ] = "exact",
    budget: Annotated[
        int | None,
        typer.Option(help=f"The most tokens for a ranked reply. [default: {DEFAULT_BUDGET}]"),
    ] = None,
    model: Model = DEFAULT_MODEL,
    log: Annotated[Path | None, typer.Option(help="Append a line for each call here.")] = None,
) -> None:
    """Run a memory server on stdio whose writes are locked, atomic and guarded."""
    from memkit.live.call_logging import CallLogger
    from memkit.live.server import serve as run
    from memkit.live.store import Store, limits_in
    from memkit.paths import as_path, shown
    from memkit.tools.releases import release_named

    release = release_named(server)
    if file is None:
        raise UsageError("No memory file is named. Pass --file or set MEMORY_FILE_PATH.")
    try:
        limits = limits_in(os.environ) if release.write_limits else {}
    except UsageError as error:
        print(f"memkit: error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None  # the release's own exit status
    path = as_path(file).absolute()
    ranked, how = None, ""
    if search not in ("exact", "ranked", "meaning"):
        raise UsageError(f"--search is exact, ranked or meaning, not {search!r}.")
    if model != DEFAULT_MODEL and search != "meaning":
        raise UsageError("--model is for search by meaning. Add --search meaning.")
    if search == "exact" and budget is not None:
        raise UsageError("--budget is for ranked search. Add --search ranked.")
    if search != "exact":
        from memkit.live.ranked_search import RankedSearch

        budget = DEFAULT_BUDGET if budget is None else budget
        ranked = RankedSearch(release, budget, model if search == "meaning" else None)
        how = f", with memkit's {search} search"
    logger = CallLogger(as_path(log).absolute(), path, ranked is not None) if log else None
    print(f"memkit serves {shown(path)}, as a model of release {server}{how}", file=sys.stderr)
    run(Store(path, release, limits, ranked), release, logger)
