"""Where data/ and notebooks/ are: inside an installed package, or beside it in a checkout."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["data", "notebooks"]) -> Path:
    package = Path(__file__).parent
    installed = package / "_bundled" / folder
    return installed if installed.is_dir() else package.parent / folder
