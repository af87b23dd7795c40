"""Warning that an export contains secrets or personal data, which exports do not mask."""

import warnings

from msgspec.structs import replace

from memkit.errors import MemkitWarning
from memkit.graph.contents import Contents
from memkit.graph.records import Entity
from memkit.graph.rewriting import texts_in
from memkit.text.personal_data import personal_data_in
from memkit.text.wording import count


def warn_of_private_text(
    contents: Contents, stacklevel: int, *, observations: bool = True, extras: bool = True
) -> None:
    """`observations` and `extras` say whether the format includes those."""
    texts = set()
    for record in contents.records():
        record = record if extras else replace(record, extra=None)
        if isinstance(record, Entity) and not observations:
            record = replace(record, observations=())
        texts.update(texts_in(record))
    numbers = {
        "a likely secret": sum(any(contents.mask.spans(text, key)) for text, key in texts),
        "personal data": sum(any(personal_data_in(text)) for text, _ in texts),
    }
    if found := [f"{kind} in {count(n, 'text')}" for kind, n in numbers.items() if n]:
        message = (
            f"The export holds {' and '.join(found)}, unmasked. Before you share it, export "
            "memkit.redact(graph) instead, or the copy from `memkit redact FILE --output COPY`."
        )
        warnings.warn(message, MemkitWarning, stacklevel=stacklevel + 1)
