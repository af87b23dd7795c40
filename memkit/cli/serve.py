"""`memkit serve`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from memkit.cli.model_option import reject_model
from memkit.cli.printing import Encoding, Model, Server
from memkit.defaults import DEFAULT_BUDGET, DEFAULT_MODEL, DEFAULT_RELEASE
from memkit.errors import UsageError


def serve(
    context: typer.Context,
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
    rerank: Annotated[
        bool, typer.Option("--rerank", help="Reorder the best hits with a cross-encoder.")
    ] = False,
    advise: Annotated[
        bool,
        typer.Option("--advise", help="Point out likely slips in the reply to a write."),
    ] = False,
    encoding: Encoding = None,
) -> None:
    """Run a memory server on stdio whose writes are locked, atomic and guarded."""
    from memkit.files.encodings import require_codec
    from memkit.files.guard import refuse_read_only
    from memkit.live.call_logging import CallLogger
    from memkit.live.server import serve as run
    from memkit.live.store import Store, limits_in
    from memkit.paths import as_path, shown
    from memkit.tools.releases import release_named

    release = release_named(server)
    require_codec(encoding)
    if file is None:
        raise UsageError("No memory file is named. Pass --file or set MEMORY_FILE_PATH.")
    try:
        limits = limits_in(os.environ) if release.write_limits else {}
    except UsageError as error:
        print(f"memkit: error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None  # the release's own exit status
    path = as_path(file).absolute()
    refuse_read_only(path)
    ranked, how = None, ""
    if search not in ("exact", "ranked", "meaning"):
        raise UsageError(f"--search is exact, ranked or meaning, not {search!r}.")
    if search != "meaning":
        reject_model(context, "--search meaning")
    if search == "exact" and budget is not None:
        raise UsageError("--budget is for ranked search. Add --search ranked.")
    if search == "exact" and rerank:
        raise UsageError("--rerank is for ranked search. Add --search ranked or --search meaning.")
    log_path = as_path(log).absolute() if log else None
    logger = CallLogger(log_path, path, search != "exact") if log_path else None
    if search != "exact":
        from memkit.live.ranked_search import RankedSearch

        budget = DEFAULT_BUDGET if budget is None else budget
        embedder = model if search == "meaning" else None
        ranked = RankedSearch(release, budget, embedder, rerank, path, log=log_path)
        how = f", with memkit's {search} search"
    adviser = None
    if advise:
        from memkit.live.advice import Adviser

        adviser = Adviser(release)
    print(f"memkit serves {shown(path)}, as a model of release {server}{how}", file=sys.stderr)
    run(Store(path, release, limits, ranked, adviser, encoding), release, logger)
    if ranked and ranked.is_loading:
        # A normal exit may wait for a download, or crash a thread that is inside the model. Every
        # reply and write is complete by now.
        os._exit(0)
