"""The placeholders that `redact` writes, such as `[email-1]`."""

import re
from collections.abc import Iterable

PLACEHOLDER = re.compile(r"\[(secret|email|user|redacted)-(\d{1,9})\]")


def is_redaction(old: bytes, new: Iterable[bytes]) -> bool:
    """Tell whether a file gains a placeholder. `redact` never gives out a number again."""
    find = re.compile(PLACEHOLDER.pattern.encode()).findall
    return not {found for part in new for found in find(part)} <= set(find(old))
