"""How much of MEMORY.md Claude Code loads, by https://code.claude.com/docs/en/memory."""

from memkit.files.stores.markdown.blocks import Block
from memkit.graph.source import INDEX_BYTES, INDEX_LINES


def unloaded_lines(lines: list[str], front_matter_lines: int, body: list[Block]) -> range:
    """Front matter and blocks of HTML comment count towards neither limit."""
    comments = {
        block.line + offset
        for block in body
        if block.kind == "other" and block.text.startswith("<!--") and block.text.endswith("-->")
        for offset in range(block.text.count("\n") + 1)
    }
    numbers = [n for n in range(front_matter_lines + 1, len(lines) + 1) if n not in comments]
    filled = [n for n in numbers if lines[n - 1].strip()]
    size = -1  # the last line needs no line break
    for count, number in enumerate(
        (n for n in numbers if filled and filled[0] <= n <= filled[-1]), 1
    ):
        size += len(lines[number - 1].encode()) + 1
        if count > INDEX_LINES or size > INDEX_BYTES:
            return range(number, filled[-1] + 1)
    return range(0)
