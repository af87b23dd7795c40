"""`memkit find`."""

from pathlib import Path
from typing import Annotated

import typer

from memkit.cli.printing import AsJson, print_json, say


def find(
    project: Annotated[Path | None, typer.Argument(help="The project's folder.")] = None,
    as_json: AsJson = False,
    serve: Annotated[bool, typer.Option("--serve", help="Show entries for memkit serve.")] = False,
) -> None:
    """List the memory files on this machine, their traps, and how to mend those."""
    from memkit.files.discovery import candidates

    found = candidates(project)
    if as_json:
        print_json([candidate._asdict() for candidate in found])
        return
    if not found:
        say("No memory file and no configured memory server was found.")
    for c in found:
        state = "not measured" if c.exists else "no file"
        if c.modified:
            state = f"{c.size:,} bytes, changed {c.modified:%Y-%m-%d %H:%M}"
        source = ", ".join(filter(None, [c.client, c.config, c.release and f"release {c.release}"]))
        say(c.path or "(no known path)", f"  {state}", f"  from {source}")
        if c.traps:
            say(f"  {c.traps}: {c.advice}")
        if entry := c.serve if serve else c.fix:
            say("  Use this entry, and keep any other variables that yours has:")
            say(*(f"    {line}" for line in entry.split("\n")))
        if c.join:
            say("  With the client closed, run:", f"    {c.join}")
        say("")
