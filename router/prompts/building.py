"""Builds prompts in which retrieved text and the question stay data."""

from collections.abc import Iterable, Sequence

from core.models.llm import Llm, Prompt
from core.models.prompting import block, escaped, instructions
from core.text.citations import disarm
from core.text.labelled_rows import with_labelled_rows
from core.text.paths import heading_of
from router.contracts.answer import AnswerRequest
from router.contracts.evidence import Evidence, source_text

_IMITATIONS = "\n\nQuestion:", "<source", "<notes"


def source_blocks(evidence: Evidence, question: str = "") -> list[str]:
    """The best chain comes first. Rows that the question or a chain names are labelled."""
    if evidence.conclusions:
        return [conclusion.worded for conclusion in evidence.conclusions]
    if evidence.themes:
        return [theme.worded(evidence.numbers) for theme in evidence.themes]
    chain = evidence.chains[0].passages if evidence.chains else ()
    in_order = dict.fromkeys([*chain, *evidence.numbers])
    named = " ".join([question, *(name for each in evidence.chains for name in each.via)])
    texts = {passage: with_labelled_rows(source_text(passage), named) for passage in in_order}
    for passage, rows in evidence.chains[0].rows if chain and evidence.is_one_chain else ():
        texts[passage] = disarm(f"{heading_of(passage)}\n{rows}")
    return [f"[{evidence.numbers[passage]}] {text}" for passage, text in texts.items()]


def build_prompt(
    task: str, sources: Iterable[str], question: str, notes: Sequence[str] = ()
) -> Prompt:
    """The question comes last, which keeps a small model to it."""
    blocks = [block("sources", "\n\n".join(sources)), *(block("notes", note) for note in notes)]
    return Prompt(task, "\n\n".join([*blocks, f"Question: {escaped(question)}"]), stop=_IMITATIONS)


def guided_prompt(task: str, sources: Iterable[str], request: AnswerRequest) -> Prompt:
    guidance = request.guidance
    notes = (*guidance.facts, *guidance.notes)
    more = (
        instructions("router", "decline") * request.may_decline,
        instructions("router", "guidance") * bool(notes),
        guidance.instructions,
    )
    task = "\n\n".join([task, "\n".join(filter(None, more))]).strip()
    return build_prompt(task, sources, request.question, notes)


def writing_prompt(sources: Iterable[str], request: AnswerRequest) -> Prompt:
    evidence, is_summary = (
        request.evidence,
        request.wants_summary and not request.guidance.is_report,
    )
    kind = "summary" if is_summary else "answer"
    kind = "themes" if evidence.themes else "conclusions" if evidence.conclusions else kind
    return guided_prompt(instructions("router", kind), sources, request)


def answering_instructions() -> str:
    """A local model has these in its cache, and does other short tasks as well under them."""
    return instructions("router", "answer")


def most_read_twice(llm: Llm) -> int:
    """The most tokens of sources that are paid for again, to be checked as well as written from."""
    return 2 * llm.evidence_tokens
