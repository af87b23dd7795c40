"""`memkit lab`."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.writing import DryRun, write_and_report
from memkit.errors import MemkitError
from memkit.paths import bundled
from memkit.text.wording import count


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
    dry_run: DryRun = False,
) -> None:
    """Copy out the course notebooks and start JupyterLab."""
    env = dict(os.environ)
    if file is not None:
        memkit.load(file)  # a wrong path should fail here, not in the first cell
        env["MEMKIT_FILE"] = str(file.expanduser().absolute())
    folder = folder.expanduser()
    notebooks = sorted(bundled("notebooks").glob("*.ipynb"))
    originals = {folder / notebook.name: notebook for notebook in notebooks}
    new = [path for path in originals if not os.path.lexists(path)]

    def copy(path: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as notebook:
            notebook.write(originals[path].read_bytes())

    write_and_report(
        new,
        copy,
        dry_run=dry_run,
        changes=[f"{count(len(new), 'notebook')} to copy."],
        notes=[f"Kept your {path}" for path in originals if path not in new],
    )
    if dry_run or not start:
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
