"""Ending a server together with every process that it started."""

import os
import secrets
import signal
import sys
from contextlib import suppress

import psutil

_VARIABLE = "MEMKIT_PROCESS_TREE"


class ProcessTree:
    """Start the server with `mark` in its environment, and on POSIX in a session of its own.

    No one way finds every descendant. A child can leave the process group, outlive its parent or
    clear its environment, so all three are looked at.
    """

    def __init__(self) -> None:
        self.mark = {_VARIABLE: secrets.token_hex(16)}
        self._earlier = set(psutil.pids())

    def kill(self, pid: int, is_running: bool) -> None:
        found: list[psutil.Process] = []
        # Once the server has been reaped, its id may belong to another process.
        with suppress(psutil.Error):
            if is_running:
                found.append(psutil.Process(pid))
                found += found[0].children(recursive=True)
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        for newer in set(psutil.pids()) - self._earlier:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(newer)
                if process.environ().get(_VARIABLE) == self.mark[_VARIABLE]:
                    process.kill()
