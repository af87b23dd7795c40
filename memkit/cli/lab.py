"""`memkit lab`."""

import os
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import memkit
from memkit.cli.look import KeepSecrets
from memkit.cli.options import DryRun, write_and_report
from memkit.errors import MemkitError, UsageError
from memkit.text.wording import count

_FOLDER = Path("memkit-notebooks")


def lab(
    file: Annotated[
        Path | None, typer.Argument(help="Your own memory file, for the notebooks to use.")
    ] = None,
    folder: Annotated[Path, typer.Option("--dir", help="Where to copy them.")] = _FOLDER,
    start: Annotated[bool, typer.Option(help="Start JupyterLab afterwards.")] = True,
    jupyter: Annotated[
        list[str] | None, typer.Option(help="An option for JupyterLab: --jupyter=--port=9000.")
    ] = None,
    dry_run: DryRun = False,
    html: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Instead, run the course and write it as web pages."),
    ] = None,
    nbgrader: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Instead, write a teacher's course for nbgrader."),
    ] = None,
    keep_secrets: KeepSecrets = False,
) -> None:
    """Copy out the course notebooks and start JupyterLab, or write them for a class."""
    from memkit.course.teaching import course_files, course_notebooks

    if [bool(html), bool(nbgrader), bool(jupyter) or folder != _FOLDER].count(True) > 1:
        raise UsageError("Pass only one of --html, --nbgrader, and --dir or --jupyter.")
    if nbgrader and file:
        raise UsageError("A class is marked on the examples. Leave out the file, or --nbgrader.")
    if keep_secrets and not html:
        raise UsageError("Only --html masks secrets. Add it, or leave out --keep-secrets.")
    # A wrong path should fail here, not in the first cell.
    graph = memkit.load(file) if file else None
    if graph and "bad-bytes" in set(graph.notes.code):
        raise UsageError(
            "The notebooks read only Unicode. Convert the file first, with "
            "`memkit repair FILE --encoding NAME --write`."
        )
    file = file and file.expanduser().absolute()
    notebooks = course_notebooks()
    if html:
        _write_pages(html.expanduser(), notebooks, file, graph, keep_secrets, dry_run)
    elif nbgrader:
        _copy(course_files(), nbgrader.expanduser(), "file", dry_run)
    else:
        folder = folder.expanduser()
        copies = {Path(each.name): each.read_bytes() for each in notebooks}
        _copy(copies, folder, "notebook", dry_run)
        if start and not dry_run:
            _start_jupyterlab(folder, [notebooks[0].name, *(jupyter or [])], file)


def _copy(files: dict[Path, bytes], folder: Path, noun: str, dry_run: bool) -> None:
    """Write the files that the folder lacks. One that is there may have somebody's edits."""
    contents = {folder / name: data for name, data in files.items()}
    new = [path for path in contents if not os.path.lexists(path)]

    def copy(path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as target:
            target.write(contents[path])

    write_and_report(
        new,
        copy,
        dry_run=dry_run,
        changes=[f"{count(len(new), noun)} to copy."],
        notes=[f"Kept your {path}" for path in contents if path not in new],
    )


def _write_pages(
    folder: Path,
    notebooks: list[Path],
    file: Path | None,
    graph: "memkit.Graph | None",
    keep_secrets: bool,
    dry_run: bool,
) -> None:
    from memkit.course import pages
    from memkit.files.exports import Secrets

    _require("nbconvert", "ipykernel")
    texts = dict.fromkeys([pages.INDEX, *map(pages.page_name, notebooks)], "")
    pages.refuse_to_replace(folder / name for name in texts)
    if not dry_run:
        books = {}
        with tempfile.TemporaryDirectory() as scratch:
            if file and graph is not None:
                secrets: Secrets = "keep" if keep_secrets else "mask"
                file = pages.file_to_show(file, graph, secrets, Path(scratch))
            for notebook in notebooks:
                typer.echo(f"Running {notebook.name}", err=True)
                books[notebook] = pages.run_notebook(notebook, file)
        texts = pages.make_pages(books, file)
        pages.refuse_to_replace(folder / name for name in texts)
    write_and_report(
        [folder / name for name in texts],
        lambda path: pages.write_page(path, texts[path.name], is_private=bool(file)),
        dry_run=dry_run,
        changes=[f"{count(len(notebooks), 'notebook')} as pages, from {folder / pages.INDEX}."],
        notes=["The pages hold your whole memory. Keep them as private."] if file else [],
    )


def _start_jupyterlab(folder: Path, options: list[str], file: Path | None) -> None:
    _require("jupyterlab")
    env = os.environ | ({"MEMKIT_FILE": str(file)} if file else {})
    command = [sys.executable, "-m", "jupyterlab", *options]
    sys.stdout.flush()
    if os.name == "posix":
        # In our place, so that Ctrl-C reaches JupyterLab alone and it can shut its kernels down.
        os.chdir(folder)
        os.execve(sys.executable, command, env)
    # Windows has no exec. Left to Python, Ctrl-C would kill JupyterLab before it can shut down.
    signal.signal(signal.SIGINT, lambda *_: None)
    raise typer.Exit(subprocess.call(command, cwd=folder, env=env))


def _require(*packages: str) -> None:
    if lacking := [name for name in packages if find_spec(name) is None]:
        remedy = f"Run `pip install {' '.join(lacking)}`, then retry."
        raise MemkitError(f"This needs {' and '.join(lacking)}. {remedy}")
