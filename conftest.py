"""Keeps every test, and every example in a docstring, away from the files of whoever runs it."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from platformdirs import user_cache_path

# Downloads and the font list are still cached in their usual places, and npm keeps its settings.
_KEPT = {
    "MEMKIT_CACHE_DIR": user_cache_path("memkit"),
    "HF_HUB_CACHE": user_cache_path("memkit") / "models",
    "MPLCONFIGDIR": user_cache_path("memkit") / "matplotlib",
    "NPM_CONFIG_USERCONFIG": Path.home() / ".npmrc",
}
_POINTING_HOME = ("XDG_", "APPDATA", "LOCALAPPDATA", "CODEX_", "COPILOT_", "CLAUDE_", "MEMORY_")

for name, path in _KEPT.items():
    os.environ.setdefault(name, str(path))
for name in [name for name in os.environ if name.startswith(_POINTING_HOME)]:
    del os.environ[name]
os.environ["HOME"] = os.environ["USERPROFILE"] = tempfile.mkdtemp(prefix="memkit-home-")
# On Windows, platformdirs asks the system and not HOME.
os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(Path.home() / "AppData" / "Local")
atexit.register(shutil.rmtree, os.environ["HOME"], ignore_errors=True)
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _scratch_folder_and_no_open_figures(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
