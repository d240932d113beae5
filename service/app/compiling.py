"""Compiles a procedure's file into a draft's, and keeps an attempt that was paid for in vain."""

import asyncio
from itertools import count
from pathlib import Path

from core.errors import ModelError, SpendingCapReached
from core.records.documents import DEFAULT_COLLECTION
from core.text.files import replace_file
from eval.procedures.citing import uncited
from eval.procedures.compiling import Compiler
from eval.procedures.drafts import write_draft
from eval.procedures.written import PLAIN, Procedure
from router.contracts.response import Part
from router.flows.format import Definition
from router.flows.library import Flow, flow_name


class Compiled(Part):
    file: Path
    steps: int
    uncited_lines: list[int]


def draft_name(file: Path) -> str:
    """A skill is named by its folder."""
    named = file.absolute().parent if file.name.lower() == "skill.md" else file
    return flow_name(named) or "skill"


def compile_to(out: Path, procedure: Procedure, compiler: Compiler) -> Compiled:
    try:
        flow = asyncio.run(compiler.compile(procedure))
    except (ModelError, SpendingCapReached) as error:
        if not compiler.attempt.strip():
            raise
        kept = _kept(compiler.attempt, out)
        raise type(error)(f"{error}\nThe last attempt is in {kept}.") from error
    _write(out, flow, procedure, compiler)
    return Compiled(file=out, steps=len(flow.steps), uncited_lines=uncited(flow, procedure))


def _write(out: Path, flow: Definition, procedure: Procedure, compiler: Compiler) -> None:
    source = f"Compiled from {procedure.file.name} by {compiler.calls[-1].model}. "
    source += "Code checked each step's lines and figures, but not its logic."
    if procedure.file.suffix.lower() not in PLAIN:
        source += " The lines are those of the text that Trivium reads from the file."
    write_draft(
        out, Flow(name=flow_name(out), definition=flow), source, "QUESTION", DEFAULT_COLLECTION
    )


def _kept(attempt: str, out: Path) -> Path:
    """Under a name that no library loads, and that no earlier attempt has."""
    files = (out.with_suffix(f".attempt-{number}.txt") for number in count(1))
    replace_file(file := next(each for each in files if not each.exists()), attempt.encode())
    return file
