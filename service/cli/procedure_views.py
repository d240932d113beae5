"""What was drafted, and what a reader should look at."""

from itertools import groupby
from pathlib import Path

from eval.procedures.distilling import Distilled
from router.contracts.response import Usage
from service.app.compiling import Compiled
from service.cli.terminal import billed, note, say


def show_distilled(account: Distilled, file: Path) -> None:
    total = len(account.runs)
    say(account.provenance, "bold")
    for verb, questions in (("Kept", account.kept), ("Dropped", account.dropped)):
        for each in questions:
            record = f"planned by {len(each.runs)} of {total}, answered in {each.answered}"
            say(f"{verb}: {each.ask} ({record})")
            for wording in each.also_worded:
                say(f"  also worded: {wording}", "dim")
    if account.kept and not account.inputs:
        say("No subject varied between the runs, so the flow asks the same whatever it is asked.")
    for closed in account.closed:
        when = f"where {closed.when}" if closed.when else "otherwise"
        say(f"Closed: {closed.step} → {closed.led_to}, {when}. A run that meets it abstains.")
    if account.removed:
        say(f"Removed the steps {', '.join(account.removed)}.")
    for reason, count in account.left_out.most_common():
        note(f"Left out {count:,} of the approved runs: {reason}.", "yellow")
    _show_file(file)


def show_compiled(compiled: Compiled) -> None:
    if compiled.uncited_lines:
        note(f"No step cites these lines: {_as_ranges(compiled.uncited_lines)}.", "yellow")
    _show_file(compiled.file)


def show_bill(usage: Usage) -> None:
    if usage.llm_calls:
        calls = f"{usage.llm_calls} call{'s' * (usage.llm_calls > 1)}"
        note(f"Bill: {calls}, {billed(usage)}.")


def _show_file(file: Path) -> None:
    say(f"Wrote the draft {file}. Its first lines say how to try it and activate it.")


def _as_ranges(numbers: list[int]) -> str:
    stretches = groupby(enumerate(numbers), lambda placed: placed[1] - placed[0])
    spans = ([number for _, number in stretch] for _, stretch in stretches)
    return ", ".join(f"{span[0]}" + f"–{span[-1]}" * (len(span) > 1) for span in spans)
