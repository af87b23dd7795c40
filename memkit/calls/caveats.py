"""What a log cannot say about the memory that is rebuilt from it."""

from collections.abc import Iterator

from memkit.calls.call_log import CallLog, calls_of, notes_of
from memkit.calls.file_states import separate_memories
from memkit.calls.rerun import Rerun
from memkit.text.wording import count
from memkit.tools.dispatch import READERS

_UNREAD = ("unreadable", "odd-record", "cut-file", "too-large", "newer-log")


def memories_in(log: CallLog) -> list[str]:
    return separate_memories([call.change for call, _ in calls_of(log) if call.change])


def ends_unread(log: CallLog) -> bool:
    """Tell whether a line after the last record of the file cannot be read."""
    places = [call.place for call, _ in calls_of(log) if call.change and call.place]
    return any(
        note.code in _UNREAD and note.file == file and (note.line or line) >= line
        for file, line in places[-1:]
        for note in notes_of(log)
    )


def unknowns(log: CallLog, done: Rerun) -> Iterator[str]:
    """Say what is missing because some calls do not record the file."""
    calls = calls_of(log)
    if not done.has_record or (done.modelled_changes and not done.gaps):
        which = "Some calls do" if done.has_record else "The log does"
        yield (
            f"{which} not record the memory file, so those versions are worked out from calls and "
            "replies. Earlier contents, extra fields and other programs' changes may be missing."
        )
    if unsure := unconfirmed_writes(log):
        yield f"Left out {count(unsure, 'write')} with no known result."
    if timeless := sum(call.time is None for call, _ in calls):
        yield f"The log has no time for {count(timeless, 'call')}."
    yield from remarks_on_notes(log)


def remarks_on_notes(log: CallLog) -> Iterator[str]:
    for code in dict.fromkeys(note.code for note in notes_of(log)):
        yield f"Reading the log gave a note, {code}. See the log's notes, or `memkit calls`."


def unconfirmed_writes(log: CallLog) -> int:
    """Count the writes that have no known result."""
    return sum(s.outcome == "unknown" and c.tool not in READERS for c, s in calls_of(log))


def faults(log: CallLog, done: Rerun) -> Iterator[str]:
    """Say where a log that records the file fails to give it."""
    if done.gaps:
        yield (
            f"The log does not give the file for {count(len(done.gaps), 'call')}, the first of "
            f"them call {done.gaps[0]:,}: a line is missing or damaged, or the file was too large. "
            "There, the memory is worked out from the calls, and may differ from the file."
        )
    if ends_unread(log):
        yield "The end of the log cannot be read, so the last changes may be missing."
    if len(files := memories_in(log)) > 1:
        yield (
            f"The log records different memory files: {', '.join(files)}. "
            "Choose one with --name FILE, or load_calls(log, name=FILE)."
        )
