"""`trivium enrich`: a model extracts facts, and then describes the communities."""

import asyncio
import time
from asyncio import to_thread
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from pydantic import Field

from core.errors import ModelError, ModelUnavailable, SpendingCapReached
from core.models.budget import Budget, BudgetedLlm, worst_case
from core.models.llm import Completion, Llm, Prompt, check_reply, reply_room, size_of
from core.models.prompting import block, instructions
from core.progress import Progress, unwatched
from core.records.facts import Extraction
from core.records.filters import Filter
from core.records.spend import Spend
from core.stores.communities import SeenCommunity
from core.stores.community_detection import LEVELS
from core.stores.database import in_batches
from core.stores.stores import Stores
from core.text.citations import disarm
from core.text.outline import outline
from core.text.terms import words
from indexers.facts.extraction import Extractor, FactSchema
from indexers.facts.windows import Window, windows
from indexers.pipeline.enrichment_records import Caps, EnrichEstimate, EnrichResult
from indexers.pipeline.indexer import Indexer

Item = TypeVar("Item")

_SUMMARIZE = instructions(__package__, "summarize")
_SOURCES_A_SUMMARY, _FEWEST_TO_SUMMARIZE, _SUMMARY_TOKENS = 5, 3, 200
_REPLY_SHARE = 1.0  # of a window's length: each fact repeats a quote, and adds its fields
_FEWEST_WORDS = 4
_FAILURES_IN_A_ROW = 3
_TAKE_IN_EVERY_S = 30


class EnrichSettings(FactSchema):
    """What `trivium enrich` extracts. With a list empty, the model chooses. See docs/routing.md."""

    concurrency: int = Field(8, ge=1, le=64)
    """Calls at once."""


class Enrichment:
    """One run. Each reply is stored as it comes, so the next run goes on from there."""

    def __init__(
        self,
        stores: Stores,
        indexer: Indexer,
        name: str,
        models: tuple[Llm, Llm],
        settings: EnrichSettings,
        caps: Caps,
    ) -> None:
        """`models` are those of the roles `extract` and `summarize`."""
        self._budget = Budget(caps.max_tokens, caps.max_cost_usd, cost_setting="A cap on cost")
        for llm in models:
            self._budget.check_can_price(llm)
        self._stores, self._indexer, self._caps, self._summarizer = stores, indexer, caps, models[1]
        self._collection, self._concurrency = stores.catalog.collection(name), settings.concurrency
        schema = FactSchema(**settings.model_dump(exclude={"concurrency"}))
        self._extractor = Extractor(models[0], schema)
        self._untaken: set[str] = set()
        self.result = EnrichResult()

    def estimate(self) -> EnrichEstimate:
        """Of what remains, whatever the caps on cost and tokens."""
        unseen = [same[0] for same in self._pending.values()][: self._caps.max_windows]
        extractor, summarizer = self._extractor.llm, self._summarizer
        calls = [
            (
                extractor,
                self._extractor.prompt(w),
                int(extractor.count_tokens(w.text) * _REPLY_SHARE),
            )
            for w in unseen
        ]
        calls += [(summarizer, self._summary_prompt(c), _SUMMARY_TOKENS) for c in self._unwritten()]
        sizes = [(llm.price, size_of(llm, prompt), reply) for llm, prompt, reply in calls]
        costs = [price.of(read, written) if price else None for price, read, written in sizes]
        return EnrichEstimate(
            windows=len(unseen),
            summaries=len(calls) - len(unseen),
            tokens=sum(read + written for _, read, written in sizes),
            cost_usd=None if None in costs else sum(filter(None, costs)),
        )

    async def run(self, progress: Progress = unwatched) -> EnrichResult:
        """Adds to `result`, so what an interrupted job spent still counts against the caps."""
        self.result.remaining = sum(map(len, self._pending.values()))
        tokens = self.result.prompt_tokens + self.result.completion_tokens
        self._budget.spent = Spend(tokens, self.result.cost_usd or 0)
        started = self._taken_in_at = time.monotonic()
        try:
            with suppress(SpendingCapReached):
                await self._each(
                    list(self._pending.values()), self._extract, "Extracting", progress
                )
            await to_thread(self._take_in)
            with suppress(SpendingCapReached):
                unwritten = await to_thread(self._unwritten)
                await self._each(unwritten, self._summarize, "Summarising", progress)
        finally:
            self._take_in()
            self.result.seconds += round(time.monotonic() - started, 1)
        return self.result

    @cached_property
    def _pending(self) -> dict[str, list[Window]]:
        """By their text, the best-connected first."""
        catalog, facts, collection = self._stores.catalog, self._stores.facts, self._collection
        ids = [each.id for each in catalog.documents(collection, collection.documents)]
        shared: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for document_id, start, count in facts.connectedness(collection, ids):
            shared[document_id].append((start, count))
        found = []
        for batch in in_batches(ids, 100):
            stored = facts.extractions_of(collection, batch)
            done = {(e.document_id, e.key) for e in stored if e.recipe == self._extractor.recipe}
            self._untaken |= {each.document_id for each in stored if each.passages is None}
            for document in catalog.whole_documents(collection, batch):
                found += [
                    w
                    for w in windows(document, outline(document.text))
                    if (document.id, w.key) not in done
                ]

        def order(window: Window) -> tuple[int, str, int]:
            links = sum(
                n for at, n in shared[window.document_id] if window.start <= at < window.end
            )
            return -links, window.document_id, window.start

        by_text = defaultdict(list)
        for window in sorted(found, key=order):
            by_text[window.key].append(window)
        return by_text

    async def _extract(self, same: list[Window]) -> None:
        facts, recipe, key = self._stores.facts, self._extractor.recipe, same[0].key
        # Not in a thread, or a later window could overtake this one to the last of a cap.
        earlier = facts.extractions_with(self._collection, [key])
        statements = next((each.statements for each in earlier if each.recipe == recipe), None)
        copies = len(same)
        if statements is None:
            llm, prompt = self._extractor.llm, self._extractor.prompt(same[0])
            reply = await self._call(llm, prompt, llm.max_output_tokens, is_window=True)
            check_reply(llm, reply, llm.max_output_tokens)
            statements, dropped = self._extractor.harvest(reply.text, same[0])
            self.result.dropped += dropped
            copies -= 1
        for window in same:
            extraction = Extraction(window.document_id, key, recipe, statements)
            await to_thread(facts.keep, self._collection, extraction)
            self._untaken.add(window.document_id)
        del self._pending[key]
        self.result.remaining -= len(same)
        self.result.cached += copies
        self.result.facts += len(statements) * len(same)
        if time.monotonic() - self._taken_in_at > _TAKE_IN_EVERY_S:
            self._take_in()  # on the loop, so that no reply for those documents is kept meanwhile

    def _take_in(self) -> None:
        for ids in in_batches(sorted(self._untaken), 100):
            self._indexer.take_in_extractions(self._collection.name, ids)
        self._untaken, self._taken_in_at = set(), time.monotonic()

    def _unwritten(self) -> list[SeenCommunity]:
        """The top level first."""
        if not self._caps.summaries:
            return []
        store = self._stores.communities
        collection = self._stores.catalog.collection(self._collection.name)
        store.refresh(collection)
        return [
            each
            for level in range(LEVELS)
            for each in store.at_level(collection, Filter(), level, _SOURCES_A_SUMMARY)
            if each.level == level and each.size >= _FEWEST_TO_SUMMARIZE and not each.summary
        ]

    def _summary_prompt(self, community: SeenCommunity) -> Prompt:
        held = self._stores.catalog.passages(self._collection, community.passages)
        texts = (
            f"{held[i].caption}\n{held[i].standalone_text}" if i in held else ""
            for i in community.passages
        )
        blocks = (
            block("source", disarm(text), f'number="{number}"')
            for number, text in enumerate(texts, 1)
        )
        return Prompt(_SUMMARIZE, "\n\n".join(blocks))

    async def _summarize(self, community: SeenCommunity) -> None:
        prompt = await to_thread(self._summary_prompt, community)
        room = reply_room(self._summarizer, _SUMMARY_TOKENS)
        reply = await self._call(self._summarizer, prompt, room)
        check_reply(self._summarizer, reply, room)
        text = " ".join(reply.text.replace("\0", "").split())
        if len(words(text)) < _FEWEST_WORDS:
            raise ModelError(f"The model {self._summarizer.name!r} wrote no summary.")
        store = self._stores.communities
        await to_thread(store.set_summary, self._collection, community.id, text, community.passages)
        self.result.summaries += 1

    async def _call(
        self, llm: Llm, prompt: Prompt, max_tokens: int, is_window: bool = False
    ) -> Completion:
        budget, worst = self._budget, worst_case(llm, size_of(llm, prompt), max_tokens)
        while not budget.affords(worst) and budget.held.tokens:
            await asyncio.sleep(0.05)  # the running calls will cost less than was set aside
        is_past_last = is_window and self.result.windows == self._caps.max_windows
        if cap := budget.limit_passed_by(worst) or "max_windows" * is_past_last:
            self.result.stopped_by = cap
            raise SpendingCapReached(cap)
        self.result.windows += is_window
        return await BudgetedLlm(llm, budget).complete(prompt, max_tokens, bill=self._bill)

    def _bill(self, call: Completion) -> None:
        result = self.result
        result.prompt_tokens += call.prompt_tokens
        result.completion_tokens += call.completion_tokens
        before, cost = result.cost_usd, call.cost_usd
        result.cost_usd = None if before is None or cost is None else before + cost

    async def _each(
        self,
        items: Sequence[Item],
        work: Callable[[Item], Awaitable[None]],
        task: str,
        progress: Progress,
    ) -> None:
        """After a stop, the calls under way are finished: they have been paid for."""
        waiting: Iterable[tuple[int, Item]] = enumerate(items)
        stops: list[Exception] = []
        failures = 0

        async def worker() -> None:
            nonlocal failures
            for number, item in waiting:
                try:
                    if not stops:
                        progress(task, number, len(items))
                        await work(item)
                        failures = 0
                except ModelError as error:
                    self.result.failed += 1
                    failures += 1
                    keeps_failing = failures >= min(_FAILURES_IN_A_ROW, len(items))
                    if keeps_failing or isinstance(error, ModelUnavailable):
                        stops.append(error)
                except Exception as error:
                    stops.append(error)

        await asyncio.gather(*(worker() for _ in range(self._concurrency)))
        if stops:
            raise stops[0]
