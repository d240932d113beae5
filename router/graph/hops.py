"""Hop by hop: a model names what the question only describes, and that drives the next search."""

from asyncio import to_thread
from dataclasses import dataclass, replace
from itertools import accumulate

from pydantic import BaseModel

from core.errors import ModelError
from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.calls import consult, object_in
from core.models.llm import Llm, Prompt
from core.models.prompting import instructions, object_schema
from core.records.passages import IN_HEADING, Passage
from core.text.plain import plain
from core.text.terms import phrase
from router.contracts.answer import AnswerRequest
from router.contracts.evidence import Chain, Evidence, Hop, ScoredPassage, source_text
from router.contracts.stages import Reranker
from router.prompts.building import build_prompt, source_blocks, writing_prompt
from router.search.hybrid import HybridSearch
from router.search.matching import Match
from router.search.sentences import wording

_REPLY_TOKENS, _LONGEST_LOOKUP = 56, 300
_RESERVE = 2  # a call is made only if the budget would pay for it twice: an answer is to follow
_MOST_NAMES, _PASSAGES_BY_NAME, _PASSAGES_FOUND = 80, 12, 3
_IN_FOCUS, _LEAST_RARITY = 0.5, 0.4
_NEW_SHARE = 0.8  # of what the model reads. The rest is for the earlier steps' passages


class _Step(BaseModel):
    name: str
    next: str = ""


@dataclass(frozen=True)
class LlmHopPlanner:
    async def hop(
        self, request: AnswerRequest, search: HybridSearch, reranker: Reranker, llm: BudgetedLlm
    ) -> Evidence:
        evidence = request.evidence
        if not (prompt := await to_thread(_prompt, request, search, llm)):
            return evidence
        try:
            reply = await consult(llm, prompt, _REPLY_TOKENS, _RESERVE)
            step = _Step.model_validate(object_in(reply))
        except BudgetExhausted:
            message = "Planning stopped, to fit the budget and the model's window."
            return evidence.warn("plan_cut", message)
        except ModelError as error:
            return evidence.warn("plan_failed", str(error))
        except ValueError:
            return evidence
        return await to_thread(_followed, step, evidence, search, reranker, llm)


def _prompt(request: AnswerRequest, search: HybridSearch, llm: BudgetedLlm) -> Prompt | None:
    evidence, text = request.evidence, {"type": "string"}
    sources = source_blocks(evidence, request.question)
    if not llm.is_local:
        task = instructions(__package__, "hop")
        prompt = build_prompt(task, sources, request.question, request.guidance.facts)
        return replace(prompt, reply_schema=object_schema(name=text, next=text))
    if not (names := _names(evidence, search)):
        return None
    # The writer's own prompt, which is in its cache. Left free, a small model repeats the question.
    prompt = writing_prompt(sources, request)
    return replace(
        prompt,
        content=f"{prompt.content}\n\n{instructions(__package__, 'hop_now')}",
        reply_schema=object_schema(name={"enum": names}, next=text),
    )


def _names(evidence: Evidence, search: HybridSearch) -> list[str]:
    """The new and rare ones that lead on, from sentences that say some of the question."""
    latest = evidence.hops[-1].passages if evidence.is_reasoned else evidence.ranked
    mentions = {
        mention.key: mention.name
        for match in search.match_passages(latest)
        for mention in match.passage.analysis.mentions
        if mention.sentence != IN_HEADING and match.focus[mention.sentence] >= _IN_FOCUS
    }
    counts, rarity = search.scope.asked_entity_counts(mentions), search.scope.rarity
    names = [
        mentions[key] for key, (n, _) in counts.items() if n > 1 and rarity(n) >= _LEAST_RARITY
    ]
    names = [*(name for chain in evidence.chains for name in chain.via), *names]
    return [name for name in dict.fromkeys(names) if _is_new(name, evidence, search)][:_MOST_NAMES]


def _is_new(name: str, evidence: Evidence, search: HybridSearch) -> bool:
    known = [search.question.spelled, *(hop.answer or "" for hop in evidence.hops)]
    return bool(phrase(name).strip()) and not any(phrase(name) in phrase(each) for each in known)


def _followed(
    step: _Step, evidence: Evidence, search: HybridSearch, reranker: Reranker, llm: Llm
) -> Evidence:
    """With the passages that gave each step's answer, and then those that the last leads to."""
    name, matches = step.name.strip(), search.match_passages(evidence.ranked)
    holding = [match for match in matches if _holds(match.passage, name)]
    lookup = step.next.strip()[:_LONGEST_LOOKUP]
    # A model that then has no use for the name has only picked one because it had to.
    if not (holding and _is_new(name, evidence, search) and phrase(name) in phrase(lookup)):
        return evidence
    *answered, last = evidence.hops if evidence.is_reasoned else (Hop(search.question.text),)
    # Of a later step, what its own search found comes first.
    source = max(holding, key=lambda m: (m.passage in last.passages, _statement(m, name)[0]))
    answered.append(Hop(last.query, (source.passage,), name, _statement(source, name)[1]))
    grounds = [*dict.fromkeys(hop.passages[0] for hop in answered)]
    if not (found := _about(name, search.again(lookup), grounds, reranker)):
        return evidence
    sizes = accumulate(llm.count_tokens(source_text(passage)) for passage in found)
    found = found[: sum(size <= llm.evidence_tokens * _NEW_SHARE for size in sizes) or 1]
    best = evidence.passages[0].score
    via = tuple(hop.answer for hop in answered if hop.answer)
    return replace(
        evidence,
        passages=tuple(ScoredPassage(passage, best) for passage in (*grounds, *found)),
        chains=(Chain((*grounds, found[0]), via),),
        hops=(*answered, Hop(lookup, tuple(found))),
    )


def _about(
    name: str, search: HybridSearch, known: list[Passage], reranker: Reranker
) -> list[Passage]:
    """A page about the name counts as naming it throughout."""
    named = dict.fromkeys(search.question.terms_of(name), 1.0)
    (ids,) = search.scope.search([named], _PASSAGES_BY_NAME)
    pool = dict.fromkeys([*search.passages, *(match.passage for match in search.match(ids))])
    holding = [p for p in pool if p not in known and named.keys() <= p.analysis.term_counts.keys()]
    ranked = reranker.rerank(search, holding or [p for p in pool if p not in known])
    return [passage for passage, _ in ranked[:_PASSAGES_FOUND]]


def _holds(passage: Passage, name: str) -> bool:
    return phrase(name) in phrase(f"{passage.caption} {plain(passage.text)}")


def _statement(match: Match, name: str) -> tuple[float, str]:
    """The sentence or row with the name that covers most of the question, and how much."""
    passage, share = match.passage, match.question.share
    lines = [
        (share(mask | match.heading_mask), plain(wording(passage, sentence)))
        for mask, sentence in zip(match.sentence_masks, passage.analysis.sentences, strict=True)
    ]
    covered, text = max(
        (line for line in lines if phrase(name) in phrase(line[1])), default=max(lines)
    )
    return covered, f"{passage.caption}: {text}".removeprefix(": ")
