"""The labels that take one value at a time, for `check` and `review`."""

from memkit.text.words import labelled_value

# A new value of these replaces the old one.
_REPLACED = frozenset(
    """status state stage priority severity version deadline due eta progress age salary price
    budget timeout coverage 상태 버전 状态 版本 状態""".split()  # noqa: SIM905
)
_REPLACED_PREFIXES = ("last updated", "last modified", "last run", "last seen", "due date")
# Two values of these deserve a look, but both may be true, as with two owners.
_MOSTLY_SINGLE = frozenset(
    """owner assignee lead manager date location address city country timezone birthday email phone
    title role employer company port host limit license licence colour color size count
    total""".split()  # noqa: SIM905
)
_MOSTLY_SINGLE_PREFIXES = ("current ", "favourite ", "favorite ", "preferred ", "default ")


def single_value(text: str) -> tuple[str, str] | None:
    """Split "Label: value", if the label usually takes one value.

    >>> single_value("Build status: red"), single_value("Note: red")
    (('build status', 'red'), None)
    """
    pair = labelled_value(text.replace("\N{FULLWIDTH COLON}", ": ", 1))
    if pair is None:
        return None
    label = pair[0]
    mostly = label.rpartition(" ")[2] in _MOSTLY_SINGLE or label.startswith(_MOSTLY_SINGLE_PREFIXES)
    return pair if mostly or is_replaced(label) else None


def is_replaced(label: str) -> bool:
    """Whether a new value of this label makes the old one untrue."""
    return label.rpartition(" ")[2] in _REPLACED or label.startswith(_REPLACED_PREFIXES)
