"""The `trivium` command.

Help and completion load every module that declares commands, so those import only Typer, `options`
and `terminal`. A command imports the rest in its body, and so pays only for what it runs.
"""

import atexit
import gc
import io
import sys

from core.errors import InvalidInput, TriviumError

OBJECTS_A_COLLECTION = 50_000  # at Python's 700, imports and path searches keep the collector busy


def main() -> None:
    gc.set_threshold(OBJECTS_A_COLLECTION)
    from service.cli.commands import app
    from service.cli.terminal import note, show_logs

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow locale must not lose an answer
    show_logs()
    atexit.register(gc.freeze)  # or Python ends by collecting every module, which can take a second
    try:
        app()
    except TriviumError as error:
        note(f"Error: {error}", style="red")
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
