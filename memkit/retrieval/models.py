"""A model's files, from a folder or the Hugging Face hub, where they are downloaded once."""

import json
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memkit.errors import MemkitWarning, UsageError
from memkit.files.writer.atomic import replace_file
from memkit.paths import cache_folder

ENGLISH = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
#: The built-in models, each at the commit that was measured.
REVISIONS = {
    ENGLISH: "751bff37182d3f1213fa05d7196b954e230abad9",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    CROSS_ENCODER: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}
TOKENIZER = "tokenizer.json"
CONFIG = "config.json"
MODULES = "modules.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
_ONNX = ("onnx/model.onnx", "model.onnx")
_WEIGHTS = (*_ONNX, "model.safetensors")  # the fastest first
_LIBRARIES = ("onnxruntime", "tokenizers", "huggingface_hub", "safetensors")
_HUB_TIMEOUT_SECONDS = 5

#: Takes a model's name and a folder with its settings, and may raise a `UsageError`.
_Check = Callable[[str, Path], object]


class ModelFiles:
    """Finds the model, and downloads what is missing of it.

    `check` can refuse the model before its weights are downloaded.
    """

    def __init__(self, name: str, check: _Check | None = None) -> None:
        require_libraries()
        self.name = name
        folder = Path(name).expanduser()
        self.folder = folder if folder.is_dir() else _downloaded(name) or _download(name, check)
        self.weights = self.folder / _needed(name, _files_in(self.folder))[-1]


def require_libraries() -> None:
    if missing := [library for library in _LIBRARIES if find_spec(library) is None]:
        raise UsageError(
            f"Search with a model needs {', '.join(missing)}. In a clone of memkit, run "
            '`python -m pip install ".[meaning]"`. Search by words needs nothing more.'
        )


def settings_in(folder: Path, file: str) -> Any:
    """Return the content of a JSON file, which is empty if the model has no such file."""
    path = folder / file
    return json.loads(path.read_bytes()) if path.is_file() else {}


@contextmanager
def loading(name: str, folder: Path) -> Iterator[None]:
    """Report whatever goes wrong with a model's files as a `UsageError`."""
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # the libraries raise plain Exception for a damaged file
        raise UsageError(
            f"The model {name} cannot be run: {error}. Choose a model that has an ONNX file, "
            f"or replace the files in {folder} if they are damaged."
        ) from error


def _needed(name: str, files: Collection[str]) -> list[str]:
    """Choose among a model's files. The weights go last, so that they mark a whole download."""
    weights = [file for file in _WEIGHTS if file in files]
    if not weights or TOKENIZER not in files:
        raise UsageError(
            f"The model {name} has no {TOKENIZER if weights else ' or '.join(_WEIGHTS)}. "
            "Add one to its folder, or choose another model."
        )
    settings = [file for file in (CONFIG, MODULES, POOLING, PROMPTS) if file in files]
    return [TOKENIZER, *settings, weights[0]]


def _files_in(folder: Path) -> set[str]:
    known = (TOKENIZER, CONFIG, MODULES, POOLING, PROMPTS, *_WEIGHTS)
    return {file for file in known if (folder / file).is_file()}


def _downloaded(name: str) -> Path | None:
    """Find the model in the hub's cache, if asking the hub could add nothing to it."""
    pinned = _snapshot(name, REVISIONS[name]) if name in REVISIONS else None
    if pinned and _files_in(pinned).intersection(_ONNX):
        return pinned
    # Other programs fill that cache too, so only our receipt tells that no better file exists.
    with suppress(OSError, ValueError, KeyError, TypeError):
        receipt = json.loads(_receipt(name).read_bytes())
        folder = _snapshot(name, receipt["commit"])
        if folder and _files_in(folder).issuperset(receipt["files"]):
            return folder
    return None


def _download(name: str, check: _Check | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        revision, available = _listing(name)
        *settings, weights = _needed(name, available)
        paths = [Path(hf_hub_download(name, file, revision=revision)) for file in settings]
        folder = paths[0].parent
        if check:
            with loading(name, folder):
                check(name, folder)
        hf_hub_download(name, weights, revision=revision)
    except UsageError:
        raise
    except Exception as error:  # the hub's client lets those of its HTTP library through
        if cached := _snapshot(name, REVISIONS.get(name, "main")) or _snapshot(name, "main"):
            return cached
        raise UsageError(
            f"Could not download the model {name} from Hugging Face ({type(error).__name__}). "
            "Check the name and the network, give a folder with the model, or search by words."
        ) from error
    with suppress(OSError):  # without a receipt, the hub is asked again
        _receipt(name).parent.mkdir(parents=True, exist_ok=True)
        receipt = {"commit": folder.name, "files": [*settings, weights]}
        replace_file(_receipt(name), json.dumps(receipt).encode())
    return folder


def _listing(name: str) -> tuple[str, list[str]]:
    """Ask the hub for a revision and its files. A download would retry for a minute if offline."""
    from huggingface_hub import model_info
    from huggingface_hub.errors import HfHubHTTPError

    revision = REVISIONS.get(name, "main")
    try:
        info = model_info(name, revision=REVISIONS.get(name), timeout=_HUB_TIMEOUT_SECONDS)
    except HfHubHTTPError as error:
        if name not in REVISIONS or error.response.status_code not in (403, 404):
            raise
        revision = "main"  # a mirror may have no other
        info = model_info(name, timeout=_HUB_TIMEOUT_SECONDS)
        message = f"The hub lacks commit {REVISIONS[name]} of {name}, so {info.sha} is used."
        warnings.warn(message, MemkitWarning, stacklevel=1)
    return revision, [file.rfilename for file in info.siblings or []]


def _snapshot(name: str, revision: str) -> Path | None:
    """Find a folder in the hub's cache with a tokenizer and weights, opening no connection."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # no model can have such a name
        if isinstance(path := try_to_load_from_cache(name, TOKENIZER, revision=revision), str):
            folder = Path(path).parent
            return folder if _files_in(folder).intersection(_WEIGHTS) else None
    return None


def _receipt(name: str) -> Path:
    return cache_folder() / "downloads" / f"{quote(name, safe='')}@{REVISIONS.get(name, 'main')}"
