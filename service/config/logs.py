"""The `[log]` table of the config."""

from typing import Literal

from core.validation import Strict


class LogSettings(Strict):
    """A server's log. See docs/operations.md."""

    format: Literal["auto", "json", "text"] = "auto"
    """`json`, `text` or `auto`, which is text on a terminal and JSON elsewhere."""
    level: Literal["info", "warning", "error"] = "info"
    """`info`, `warning` or `error`."""
    user_text: bool = False
    """Adds questions, answers and the messages of unexpected errors, which may quote either."""
