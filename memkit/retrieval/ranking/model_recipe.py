"""How a model's files say that it turns a text into one vector, in sentence-transformers' terms."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from memkit.errors import UsageError
from memkit.retrieval.ranking.bert import Array
from memkit.retrieval.ranking.model_files import CONFIG, MODULES, POOLING, PROMPTS, settings_in

#: Each takes a vector for each token of a text.
POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "max": lambda tokens: tokens.max(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
}
_MODULES = {"Transformer", "Pooling", "Normalize"}


@dataclass(frozen=True)
class Recipe:
    pooling: str
    query_prefix: str
    passage_prefix: str


def recipe_of(name: str, folder: Path) -> Recipe:
    """Read the recipe, or refuse a model that would give wrong vectors."""
    pooling = settings_in(folder, POOLING)
    if not pooling:
        # A bare encoder is a BertModel or the like. Other names have a head for another task.
        for kind in settings_in(folder, CONFIG).get("architectures") or []:
            if "For" in kind or "LMHead" in kind:
                raise refusal(name, f"it is a {kind}, not a sentence-embedding model")
    modules = {module["type"].rpartition(".")[2] for module in settings_in(folder, MODULES)}
    if unknown := sorted(modules - _MODULES):
        raise refusal(name, f"memkit cannot run its {unknown[0]} module")
    flags = [key for key, on in pooling.items() if on and key.startswith("pooling_mode_")]
    modes = "+".join(flag.split("_")[2] for flag in flags)  # as in pooling_mode_cls_token
    mode = str(pooling.get("pooling_mode") or modes or "mean")
    if mode not in POOLINGS:
        raise refusal(name, f"memkit cannot pool by {mode}")

    prompts = settings_in(folder, PROMPTS).get("prompts") or {}
    query = prompts.get("query") or ""
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
    if (query or passage) and not pooling.get("include_prompt", True):
        raise refusal(name, "memkit cannot leave its prompt out of the pooling")
    return Recipe(mode, query, passage)


def refusal(name: str, reason: str) -> UsageError:
    return UsageError(
        f"The model {name} cannot be used to search by meaning: {reason}. Choose english, "
        "multilingual, or another sentence-embedding model."
    )
