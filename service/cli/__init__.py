"""The `trivium` command."""

import io
import logging
import sys

from core.errors import InvalidInput, TriviumError


def main() -> None:
    from service.cli.commands import app
    from service.cli.terminal import log_handler, note
    from service.logs import PACKAGES

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow locale must not lose an answer
    for package in PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).addHandler(log_handler())
        logging.getLogger(package).propagate = False
    try:
        app()
    except TriviumError as error:
        note(f"Error: {error}", style="red")
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
