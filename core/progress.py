"""How long work tells whoever is watching how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished and the steps in all."""


def unwatched(task: str, done: int, total: int) -> None:
    """The progress callback for work that nobody watches."""
