"""`memkit serve`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from memkit.cli.output import Server
from memkit.defaults import DEFAULT_RELEASE
from memkit.errors import UsageError


def serve(
    file: Annotated[
        Path | None, typer.Option(envvar="MEMORY_FILE_PATH", help="The memory file.")
    ] = None,
    server: Server = DEFAULT_RELEASE,
) -> None:
    """Run a memory server on stdio whose writes are locked, atomic and guarded."""
    from memkit.files.paths import as_path, shown
    from memkit.live.server import serve as run
    from memkit.live.store import Store
    from memkit.live.write_limits import limits_in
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
    print(f"memkit serves {shown(path)}, as a model of release {server}", file=sys.stderr)
    run(Store(path, release, limits), release)
