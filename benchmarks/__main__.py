"""Print the tables under "Speed" in docs/measurements.md. Every ratio comes from this one run."""

import argparse
import os
import platform
import tempfile
import time
import warnings
from importlib.metadata import version
from pathlib import Path

import matplotlib

import memkit
from benchmarks import calls, explorer, memories, readers, served
from memkit.paths import cache_folder

PARTS = ["functions", "commands", "served", "explorer", "load"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument(
        "--clones",
        type=Path,
        default=cache_folder() / "benchmarks",
        help="The folder for the repositories of memories.tsv, each as OWNER+NAME.",
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options, start = parser.parse_args(), time.monotonic()
    warnings.simplefilter("ignore", memkit.MemkitWarning)
    matplotlib.use("Agg")
    libraries = ", ".join(f"{n} {version(n)}" for n in ("markdown-it-py", "pandas", "polars"))
    machine = f"{os.cpu_count()} cores ({platform.system()}, {platform.machine()})"
    print(
        f"memkit {memkit.__version__}, {machine}, Python {platform.python_version()}, {libraries}"
    )

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        real = list(memories.real_memories(options.clones.absolute(), scratch))
        tenfold = memories.tenfold(real[0])
        (scratch / "usual").mkdir()
        usual = scratch / "usual/memory.jsonl"
        memkit.save(memories.first_observations(tenfold.graph, 1500), usual)
        if "functions" in options.only:
            calls.print_functions([*real, memories.as_jsonl(real[1])], tenfold)
            calls.print_targets(real)
        if "commands" in options.only:
            calls.print_commands(real)
        if "served" in options.only:
            served.print_served(usual)
        if "explorer" in options.only:
            explorer.print_keystrokes(usual)
        if "load" in options.only:
            readers.print_readers(scratch)
    print(f"\nThe run took {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
