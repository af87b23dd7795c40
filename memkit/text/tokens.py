"""What a reply costs a model."""

from collections.abc import Callable, Sized

Tokenizer = Callable[[str], int | Sized]

CHARACTERS_PER_TOKEN = 4


def count_tokens(text: str, tokenizer: Tokenizer | None = None) -> int:
    """The tokenizer's count, or without one an estimate from the length."""
    if tokenizer is None:
        return -(-len(text) // CHARACTERS_PER_TOKEN)
    tokens = tokenizer(text)
    return len(tokens) if isinstance(tokens, Sized) else int(tokens)
