"""Slow preparation that a server must not wait for, such as loading a model."""

import sys
from collections.abc import Callable
from threading import Thread
from typing import Generic, TypeVar

T = TypeVar("T")


class Background(Generic[T]):
    """Runs `work` in a thread, starting at once. The thread never touches its result again."""

    def __init__(self, subject: str, work: Callable[[], T]) -> None:
        self._subject, self._work = subject, work
        self._result: T | None = None
        self._thread = Thread(target=self._run, name="background", daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def poll(self, seconds: float = 0) -> tuple[T | None, str | None]:
        """Return the result, or else, after at most `seconds`, a sentence on why there is none."""
        self._thread.join(seconds)
        if self.is_running:
            return None, f"{self._subject} is still loading."
        if self._result is None:
            return None, f"{self._subject} could not be loaded."
        return self._result, None

    def _run(self) -> None:
        try:
            self._result = self._work()
        except Exception as error:  # whatever went wrong, the server is useful without it
            sys.stderr.write(f"memkit: {self._subject} is off until a restart. {error}\n")
