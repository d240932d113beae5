"""The `verify` role's model, asked yes-or-no questions about sources and claims."""

import tomllib
from asyncio import to_thread
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import NamedTuple

from core.models.cross_encoder import CrossEncoder
from core.models.llm import Llm, Prompt, size_of
from core.models.prompting import block, escaped
from core.text.terms import words
from router.budget import Ledger
from router.consulting import ask_whether
from router.synthesis.prompts import instructions
from router.verify.calibration import calibrated
from router.verify.claims import Excerpts, Span, Text, bare, claim_spans

SUPPORTED = 0.5

_CHECKS = tomllib.loads((files(__package__) / "checks.toml").read_text("utf-8"))
_LINES_FOR_LOCAL, _LINES_FOR_REMOTE = 2, 5
_QUESTIONS_A_CALL = 12
_WHOLE_SENTENCE_WORDS = 5
_READ_WHOLE = 2  # times `evidence_tokens`


class Claim(NamedTuple):
    span: Span
    support: float
    sources: list[int]
    """Those with the sentences nearest to it, best first."""
    admits_gap: bool = False
    """It says what the sources lack."""
    is_filler: bool = False

    @property
    def is_factual(self) -> bool:
        return not (self.admits_gap or self.is_filler)


class Check(NamedTuple):
    name: str
    """In `checks.toml`."""
    fields: Mapping[str, str] = {}
    source: str = ""

    @property
    def worded(self) -> str:
        question = _CHECKS[self.name].format_map({k: escaped(v) for k, v in self.fields.items()})
        return f"Source: {escaped(self.source)}\n{question}" if self.source else str(question)


@dataclass(frozen=True)
class Verifier:
    llm: Llm
    cross_encoder: CrossEncoder | None

    async def ask(
        self, checks: Sequence[Check], ledger: Ledger, about: Prompt | None = None
    ) -> list[float]:
        """The calibrated probability of yes for each."""
        # A local model has the answering instructions in its cache, and checks as well under them.
        about = about or Prompt(instructions("answer" if self.llm.is_local else "verify"), "")
        found: list[float] = []
        for batch in self._batches([check.worded for check in checks], about):
            found += await ask_whether(self.llm, replace(about, questions=batch), ledger)
        return calibrated(self.llm.name, [check.name for check in checks], found)

    async def claims(
        self,
        question: str,
        answer: str,
        texts: Mapping[int, Text],
        ledger: Ledger,
        may_be_partial: bool = False,
    ) -> list[Claim]:
        """With `may_be_partial`, even a claim that passes is asked whether it admits a gap."""
        spans = claim_spans(answer)
        said = [answer[start:end] for start, end in spans]
        checks, sources, about = await to_thread(self._claim_checks, question, said, texts)
        supports = await self.ask(checks, ledger, about)
        claims = list(map(Claim, spans, supports, sources))
        odd = [n for n, claim in enumerate(claims) if may_be_partial or claim.support < SUPPORTED]
        kinds = "admits_gap", "is_filler"
        checks = [Check(kind, {"claim": bare(said[n])}) for n in odd for kind in kinds]
        found = iter(await self.ask(checks, ledger))
        for n in odd:
            claims[n] = claims[n]._replace(
                admits_gap=next(found) >= SUPPORTED, is_filler=next(found) >= SUPPORTED
            )
        return claims

    def _claim_checks(
        self, question: str, claims: Sequence[str], texts: Mapping[int, Text]
    ) -> tuple[list[Check], list[list[int]], Prompt | None]:
        """And each claim's sources, and the prompt if the sources are read whole."""
        llm = self.llm
        whole = block("sources", "\n\n".join("\n".join(text).strip() for text in texts.values()))
        room = min(_READ_WHOLE * llm.evidence_tokens, llm.context_tokens // 2)
        reads_whole = not llm.is_local and llm.count_tokens(whole) <= room
        excerpts = Excerpts(texts, self.cross_encoder if llm.is_local else None)
        count = _LINES_FOR_LOCAL if llm.is_local else _LINES_FOR_REMOTE
        checks, sources = [], []
        for place, claim in enumerate(claims):
            # "28 days" is true or false only as an answer.
            is_fragment = len(words(bare(claim))) < _WHOLE_SENTENCE_WORDS
            needs_question = place == 0 and (is_fragment or not llm.is_local)
            claim = f'The answer to "{question}" is: {claim}' if needs_question else claim
            lines = excerpts.nearest(claim, count)
            source = "" if reads_whole else excerpts.worded(lines)
            checks.append(Check("supports", {"claim": bare(claim)}, source))
            sources.append([*dict.fromkeys(line.source for line in lines)])
        return checks, sources, Prompt(instructions("verify"), whole) if reads_whole else None

    def _batches(self, questions: Sequence[str], about: Prompt) -> Iterator[tuple[str, ...]]:
        room = self.llm.context_tokens - self.llm.max_output_tokens
        batch: tuple[str, ...] = ()
        for question in questions:
            size = size_of(self.llm, replace(about, questions=(*batch, question)))
            if batch and (size > room or len(batch) == _QUESTIONS_A_CALL):
                yield batch
                batch = ()
            batch += (question,)
        if batch:
            yield batch
