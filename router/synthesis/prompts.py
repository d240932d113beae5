"""Builds prompts in which retrieved text and the question stay delimited data."""

import html
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files

from core.models.llm import Prompt
from core.models.prompting import block
from core.text.citations import disarm
from core.text.terms import estimate_tokens
from router.evidence import Evidence
from router.matching import Match
from router.synthesis.draft import Assignment
from router.synthesis.excerpts import best_lines
from router.synthesis.grounding import path_through

_ABRIDGED_TOKENS = 80


def source_blocks(evidence: Evidence) -> list[str]:
    if evidence.conclusions:
        return note_blocks(conclusion.worded for conclusion in evidence.conclusions)
    if evidence.themes:
        return note_blocks(theme.worded(evidence.numbers) for theme in evidence.themes)
    return [
        block(
            "source",
            disarm(_text_of(match, evidence)),
            f'number="{number}" title="{html.escape(disarm(match.passage.caption))}"',
        )
        for match, number in evidence.in_path_order.items()
    ]


def _text_of(match: Match, evidence: Evidence) -> str:
    if match not in evidence.abridged:
        return match.passage.standalone_text
    lines = best_lines(match, path_through(match, evidence), _ABRIDGED_TOKENS, estimate_tokens)
    return " … ".join(line.wording() for line in lines)


def note_blocks(notes: Iterable[str]) -> list[str]:
    return [block("notes", note) for note in notes]


def build_prompt(task: str, blocks: Iterable[str], question: str) -> Prompt:
    content = "\n\n".join([*blocks, block("question", question)])
    return Prompt(instructions(task), content)


def guided_prompt(task: str, blocks: Iterable[str], assignment: Assignment) -> Prompt:
    guidance, question = assignment.guidance, assignment.question.text
    prompt = build_prompt(task, [*blocks, *note_blocks(guidance.notes)], question)
    parts = (
        prompt.instructions,
        instructions("guidance") * bool(guidance.notes),
        guidance.instructions,
    )
    return replace(prompt, instructions="\n".join(filter(None, parts)))


@cache
def instructions(task: str, package: str = "router") -> str:
    return files(package).joinpath("prompts", f"{task}.txt").read_text("utf-8").strip()
