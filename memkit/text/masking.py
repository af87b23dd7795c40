"""Hiding likely secrets in stored text."""

from memkit.text.secrets import secrets_in

MASK = "[masked]"


def masked(text: str) -> str:
    """Replace each likely secret by a mask.

    >>> masked("Staging password: hunter22, token is refreshed daily")
    'Staging password: [masked], token is refreshed daily'
    """
    pieces, position = [], 0
    for start, end in sorted((start, end) for _, start, end in secrets_in(text)):
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, end)
    return "".join(pieces) + text[position:]
