"""A drafted flow's file: where it may go, and the comment that heads it."""

import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path

from core.errors import InvalidInput
from core.text.files import replace_file
from router.flows.files import flow_as_yaml, parse_flow
from router.flows.format import Definition
from router.flows.library import SUFFIXES, Flow, Library, flow_name, save_calibrations
from router.flows.templates import read_from

_WIDTH = 98


def check_free(file: Path, library: Library, force: bool) -> None:
    """A draft that took an active flow's name would stop that flow from running."""
    if file.suffix.lower() not in SUFFIXES or file.is_dir():
        raise InvalidInput(f"--out {file} must name a file that ends in .yaml.")
    is_in_library = file.parent.resolve() == library.folder.resolve()
    rival = library.files().get(flow_name(file)) if is_in_library else None
    if not force and file.exists():
        raise InvalidInput(f"{file} exists. Give --out another file, or replace it with --force.")
    if rival and rival.resolve() != file.resolve():
        raise InvalidInput(
            f"A draft at {file} would hide the flow {rival}. Give --out another file."
        )


def write_draft(file: Path, flow: Flow, source: str, question: str, collection: str) -> None:
    """`source` says where it came from, and `question` is one to try it with."""
    command = _trial_command(file, flow.definition, question, collection)
    lines = [
        *textwrap.wrap(source, _WIDTH),
        "Read it, and try it while no server is running:",
        f"  {command}",
        "To activate it, keep it in the flows folder and delete the line `draft: true`.",
    ]
    header = "".join(f"# {_printable(line)}\n" for line in lines)
    text = f"{header}\n{flow_as_yaml(flow.definition.model_copy(update={'draft': True}))}"
    parse_flow(text, f"The draft of {file.name}")
    if flow.calibrations:
        save_calibrations(file, flow.calibrations)
    replace_file(file, text.encode())


def run_command(
    flow: str, question: str, collection: str, inputs: Mapping[str, str], *options: str
) -> str:
    sent = [word for name, value in inputs.items() for word in ("--input", f"{name}={value}")]
    words = ["trivium", "flow", "run", *options, "--collection", collection, *sent]
    return shlex.join([*words, "--", flow, question])


def _trial_command(file: Path, flow: Definition, question: str, collection: str) -> str:
    worded = {name for wording in flow.asked_as for name in read_from(question, wording) or ()}
    needed = [n for n, each in flow.inputs.items() if each.default is None and n not in worded]
    return run_command(str(file), question, collection, dict.fromkeys(needed, "VALUE"))


def _printable(line: str) -> str:
    """Anything else could end the comment."""
    return "".join(character if character.isprintable() else " " for character in line)
