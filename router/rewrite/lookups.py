"""Rewords a question for a second search, past its typos, its small talk and its own terms."""

from core.models.llm import Llm, Prompt
from core.models.prompting import block, escaped
from router.probe import Probe
from router.rewrite.questions import questions_from
from router.synthesis.prompts import instructions
from router.trace import Trace

_TITLES_SHOWN, _LONGEST_TITLE = 6, 60
_MOST_LOOKUPS, _LONGEST_LOOKUP = 2, 300


async def lookups_for(probe: Probe, llm: Llm, trace: Trace) -> list[str]:
    """They are only searched for. What is answered is still the question as it was asked."""
    # Without a hint of the subject, a model reads "standup" as comedy.
    nearest = {match.passage.title: match.passage.document_id for match in reversed(probe.ranked)}
    titles = [*dict.fromkeys(match.passage.title for match in probe.ranked)][:_TITLES_SHOWN]
    trace.provenance.read(nearest[title] for title in titles)
    hint = block("notes", "; ".join(title[:_LONGEST_TITLE] for title in titles))
    prompt = Prompt(instructions("reword"), f"{hint}\nMessage: {escaped(probe.question.text)}")
    lookups = await questions_from(llm, prompt, trace, "The question wasn't reworded.")
    return [lookup[:_LONGEST_LOOKUP] for lookup in lookups[:_MOST_LOOKUPS]]
