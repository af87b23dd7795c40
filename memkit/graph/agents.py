"""The agents that keep Markdown notes, each a row of `AGENTS`, and whose a folder is.

The rows follow the makers' documentation and source. A limit is the default one.
"""

import re
from collections.abc import Collection
from pathlib import PurePath
from typing import NamedTuple

INDEX = "MEMORY.md"


class Limit(NamedTuple):
    """How much of one note an agent loads at the start."""

    size: int
    #: What `size` counts: "characters", "UTF-16 units" or "bytes".
    unit: str
    lines: int | None = None
    #: The share that comes from the top of a longer note. The rest comes from its end.
    head: float = 1
    #: If not, the agent loads it all, and refuses to write more.
    cuts: bool = True
    #: Whether front matter and HTML comments are left out before counting.
    skips_comments: bool = False

    def measure(self, text: str) -> int:
        if self.unit == "characters":
            return len(text)
        codec, width = ("utf-8", 1) if self.unit == "bytes" else ("utf-16-le", 2)
        return len(text.encode(codec, "surrogatepass")) // width

    def __str__(self) -> str:
        size = f"{self.size:,} {self.unit.replace('UTF-16 units', 'characters')}"
        return f"{self.lines} lines or {size}" if self.lines else size


class Agent(NamedTuple):
    """Folders are given by glob patterns, and notes by regular expressions for their paths."""

    #: Pickles store this, so it never changes.
    key: str
    name: str
    #: Its own folder in the user's home, and the variable that moves that.
    home: str = ""
    variable: str = ""
    #: The folders of notes that `find` lists: below `home`, and in a project.
    at_home: tuple[str, ...] = ()
    in_a_project: tuple[str, ...] = ()
    #: Other ends of a path that show a folder to be this agent's.
    also_at: tuple[str, ...] = ()
    #: Elsewhere, any one of these sets of files shows it. Their paths start with the folder's name.
    signs: tuple[tuple[str, ...], ...] = ()
    #: Failing that, a key that it puts in the front matter of every note.
    field: str | None = None
    #: Which Markdown files are notes, if the folder holds the agent's other work too.
    only: str | None = None
    #: The notes that it loads at the start of every conversation.
    at_start: tuple[tuple[str, Limit | None], ...] = ()
    #: Whether those are indexes, which should mention every other note beside or below them.
    has_index: bool = False
    #: Whether it can list or search its notes, so that nothing has to lead to one.
    searches: bool = False
    #: The line that stands between entries, if they are not Markdown's blocks.
    separator: str | None = None
    #: Its own way to write a link, with the target as the one group.
    link: str | None = None
    #: What it writes in a wiki link's brackets that is no link.
    tags: str | None = None
    #: A note that it ships, whose links are examples.
    template: str | None = None
    #: Whether it is told to link to notes that it has yet to write.
    links_ahead: bool = False

    def is_note(self, file: str) -> bool:
        return self.only is None or bool(re.fullmatch(self.only, file))

    def starts_with(self, file: str) -> bool:
        return any(re.fullmatch(pattern, file) for pattern, _ in self.at_start)

    def is_index(self, file: str) -> bool:
        return self.has_index and self.starts_with(file)

    def limit_of(self, file: str) -> Limit | None:
        return next((limit for each, limit in self.at_start if re.fullmatch(each, file)), None)


_DAY = r"\d{4}-\d\d-\d\d[^/]*\.md"
_REPLY_TAGS = r"\s*(reply_to_current|reply_to\s*:.*)\s*"
_OF_AN_INDEX = Limit(25_000, "UTF-16 units", lines=200, skips_comments=True)

#: Of the rows whose signs fit, the first is taken. MEMORY.md alone says least, so it comes late.
AGENTS = (
    Agent(
        "codex",
        "Codex",
        ".codex",
        "CODEX_HOME",
        at_home=("memories",),
        signs=((r"[^/]*/memory_summary\.md", r"[^/]*/raw_memories\.md"),),
        # It allows 2,500 tokens, and takes four bytes for a token.
        at_start=((r"memory_summary\.md", Limit(10_000, "bytes", head=0.5)),),
        searches=True,
    ),
    Agent(
        "openclaw",
        "OpenClaw",
        ".openclaw",
        at_home=("workspace", "workspace-*"),
        signs=((r"[^/]*/SOUL\.md", r"[^/]*/AGENTS\.md"), (rf"[^/]*/memory/{_DAY}",)),
        only=r"[^/]+|memory/.+",
        at_start=(
            (
                r"(AGENTS|SOUL|IDENTITY|USER|BOOTSTRAP|MEMORY)\.md",
                Limit(20_000, "UTF-16 units", head=0.75),
            ),
        ),
        searches=True,
        tags=_REPLY_TAGS,
    ),
    Agent(
        "hermes",
        "Hermes",
        ".hermes",
        "HERMES_HOME",
        at_home=("memories", "profiles/*/memories"),
        signs=((r"memories/MEMORY\.md", r"memories/USER\.md"),),
        at_start=(
            (r"MEMORY\.md", Limit(2_200, "characters", cuts=False)),
            (r"USER\.md", Limit(1_375, "characters", cuts=False)),
        ),
        separator="§",
    ),
    Agent(
        "serena",
        "Serena",
        ".serena",
        "SERENA_HOME",
        at_home=("memories/global",),
        in_a_project=(".serena/memories",),
        signs=((r"[^/]*/suggested_commands\.md",),),
        searches=True,
        # A global note is in another folder.
        link=r"(?<![\w/:-])mem:(?!global/)([^\W\d][\w/-]*|(?<=`mem:)[\w/-]+)",
        template="memory_maintenance.md",
    ),
    Agent(
        "cline",
        "Cline or Roo Code",
        in_a_project=("memory-bank",),
        signs=((r"[^/]*/activeContext\.md",), (r"[^/]*/projectbrief\.md",)),
        at_start=((r".+", None),),
    ),
    Agent(
        "claude-code",
        "Claude Code",
        ".claude",
        "CLAUDE_CONFIG_DIR",
        at_home=("agent-memory/*", "projects/*/memory"),
        in_a_project=(".claude/agent-memory/*", ".claude/agent-memory-local/*", ".claude/memory"),
        signs=((r"[^/]*/MEMORY\.md",),),
        at_start=((r"MEMORY\.md", _OF_AN_INDEX),),
        has_index=True,
        links_ahead=True,
    ),
    Agent(
        "claude-subagents",
        "Claude Code's subagents",
        also_at=(".claude/agent-memory", ".claude/agent-memory-local"),
        at_start=((r"[^/]+/MEMORY\.md", _OF_AN_INDEX),),
        has_index=True,
        links_ahead=True,
    ),
    # The folder of daily notes, without the workspace around it.
    Agent(
        "openclaw-days",
        "OpenClaw",
        also_at=(".openclaw/workspace*/memory",),
        signs=((f"memory/{_DAY}",),),
        searches=True,
        tags=_REPLY_TAGS,
    ),
    # Its configuration names its folders, which may be anywhere.
    Agent("basic-memory", "basic-memory", field="permalink", searches=True),
)
UNKNOWN = Agent("unknown", "no known agent")


def agent_of(folder: PurePath, files: Collection[str]) -> Agent:
    """Tell whose a folder is by where it stands, or else by the paths of the files in it."""
    for agent in AGENTS:
        at_home = (f"{agent.home}/{pattern}" for pattern in agent.at_home)
        if any(map(folder.match, (*at_home, *agent.in_a_project, *agent.also_at))):
            return agent
    paths = [f"{folder.name}/{file}" for file in files]
    for agent in AGENTS:
        for signs in agent.signs:
            if all(any(map(re.compile(sign).fullmatch, paths)) for sign in signs):
                return agent
    return UNKNOWN


def agent_with_key(key: str) -> Agent:
    return next((agent for agent in AGENTS if agent.key == key), UNKNOWN)
