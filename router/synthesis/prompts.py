"""Builds prompts in which retrieved text and the question stay data."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from core.models.llm import Prompt
from core.models.prompting import block, escaped
from core.text.citations import disarm
from core.text.plain import plain
from router.evidence import Evidence
from router.matching import Match
from router.synthesis.draft import Assignment

_IMITATIONS = "\n\nQuestion:", "<source", "<notes"


def source_blocks(evidence: Evidence) -> list[str]:
    """No source can pass for another, since its own bracketed numbers are disarmed."""
    if evidence.conclusions:
        return [conclusion.worded for conclusion in evidence.conclusions]
    if evidence.themes:
        return [theme.worded(evidence.numbers) for theme in evidence.themes]
    return [f"[{number}] {source_text(match)}" for match, number in evidence.in_path_order.items()]


def source_text(match: Match) -> str:
    return f"{disarm(plain(match.passage.caption))}\n{source_body(match)}"


def source_body(match: Match) -> str:
    return disarm(plain(match.passage.standalone_text))


def build_prompt(
    task: str, sources: Iterable[str], question: str, notes: Sequence[str] = (), more: str = ""
) -> Prompt:
    """The question comes last, which keeps a small model to it and to its language."""
    blocks = [block("sources", "\n\n".join(sources)), *(block("notes", note) for note in notes)]
    content = "\n\n".join([*blocks, f"Question: {escaped(question)}"])
    return Prompt(f"{instructions(task)}\n\n{more}".strip(), content, stop=_IMITATIONS)


def guided_prompt(task: str, sources: Iterable[str], assignment: Assignment) -> Prompt:
    guidance = assignment.guidance
    notes = (*guidance.facts, *guidance.notes)
    more = (
        instructions("decline") * assignment.may_decline,
        instructions("guidance") * bool(notes),
        guidance.instructions,
    )
    return build_prompt(
        task, sources, assignment.question.text, notes, "\n".join(filter(None, more))
    )


def writing_prompt(sources: Iterable[str], assignment: Assignment) -> Prompt:
    evidence = assignment.evidence
    if evidence.themes or evidence.conclusions:
        return guided_prompt("themes" if evidence.themes else "conclusions", sources, assignment)
    is_summary = assignment.wants_summary and not assignment.guidance.is_report
    return guided_prompt("summary" if is_summary else "answer", sources, assignment)


@cache
def instructions(task: str, package: str = "router") -> str:
    return files(package).joinpath("prompts", f"{task}.txt").read_text("utf-8").strip()
