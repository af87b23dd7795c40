"""`memkit lab`."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.bundled import bundled
from memkit.cli.output import say
from memkit.errors import MemkitError


def lab(
    file: Annotated[
        Path | None, typer.Argument(help="Your own memory file, for the notebooks to use.")
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", help="Where to copy them.")] = Path(
        "memkit-notebooks"
    ),
    start: Annotated[bool, typer.Option(help="Start JupyterLab afterwards.")] = True,
    jupyter: Annotated[
        list[str] | None, typer.Option(help="An option for JupyterLab: --jupyter=--port=9000.")
    ] = None,
) -> None:
    """Copy out the course notebooks and start JupyterLab."""
    env = dict(os.environ)
    if file is not None:
        memkit.load(file)  # a wrong path should fail here, not in the first cell
        env["MEMKIT_FILE"] = str(file.expanduser().absolute())
    folder = folder.expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    notebooks = sorted(bundled("notebooks").glob("*.ipynb"))
    for notebook in notebooks:
        try:
            with (folder / notebook.name).open("xb") as copy:
                copy.write(notebook.read_bytes())
            say(f"Copied {folder / notebook.name}")
        except FileExistsError:
            say(f"Kept your {folder / notebook.name}")
    if not start:
        return
    if find_spec("jupyterlab") is None:
        raise MemkitError("JupyterLab is not installed. Run `pip install jupyterlab`, then retry.")
    command = [sys.executable, "-m", "jupyterlab", notebooks[0].name, *(jupyter or [])]
    sys.stdout.flush()
    if os.name == "posix":
        # In our place, so that Ctrl-C reaches JupyterLab alone and it can shut its kernels down.
        os.chdir(folder)
        os.execve(sys.executable, command, env)
    raise typer.Exit(subprocess.call(command, cwd=folder, env=env))
