"""Queues evals of a server's own collections, and reads them back."""

from collections.abc import Sequence
from functools import cache

from core.errors import Conflict, InvalidInput, NotFound, SpendingCapReached, TooLarge
from core.models.budget import Budget
from core.stores.catalog import Collection
from core.stores.evals import NewQuestion
from core.stores.stores import Stores
from eval.harness.records import Record
from eval.harness.runner import routes_for
from eval.suites.format import Case, numbered, sample
from service.app.callers import Caller
from service.app.eval_records import MAX_QUESTIONS, EvalJob, EvalJobOptions, EvalProgress
from service.app.run_export import JudgedCase, cases_from_feedback
from service.config import Config
from service.wiring.models import Models


class EvalJobs:
    def __init__(self, stores: Stores, models: Models, config: Config) -> None:
        self._stores, self._models, self._config = stores, models, config

    def add(self, name: str, sent: Sequence[Case], options: EvalJobOptions, place: str) -> EvalJob:
        """`place` is what messages call the questions that were sent."""
        collection = self._stores.catalog.collection(name)
        collection.check_built_with(self._models.encoder.identity)
        self._check_options(options)
        self._stores.check_room()
        cases = self._checked(sent, options, collection, place)
        collected, notes = self._collected(name, options)
        origins = {case.id: documents for case, documents in collected}
        cases = sample([*cases, *(case for case, _ in collected)], options.limit)
        if not cases and not options.draft:
            raise InvalidInput(
                f"There are no questions. {' '.join(notes) or 'Send some, or have some drafted.'}"
            )
        _check_count(len(cases) + options.draft)
        routes = options.routes or routes_for(cases)
        progress = EvalProgress(
            stage="drafting" if options.draft else "asking",
            total=options.draft or len(cases) * len(routes),
            questions=len(cases),
            notes=notes,
        )
        questions = [
            NewQuestion(
                case.model_dump(mode="json"), [*origins.get(case.id, ()), *_quoted_by(case)]
            )
            for case in cases
        ]
        stored = self._stores.evals.add(
            collection, options.model_dump(), progress.model_dump(), questions
        )
        return EvalJob.of(stored)

    def get(self, eval_id: str, caller: Caller) -> EvalJob:
        """For an admin of its whole collection, since its records quote any document."""
        caller.require("admin")
        stored = self._stores.evals.find(eval_id)
        if not stored or not caller.access.includes(stored.collection):
            raise NotFound(f"There is no eval {eval_id[:80]!r}. GET /evals lists them.")
        caller.require_unlimited_admin(stored.collection, "An eval")
        return EvalJob.of(stored)

    def cases(self, job: EvalJob) -> list[Case]:
        return [Case.model_validate(each.question) for each in self._stores.evals.questions(job.id)]

    def records(self, job: EvalJob) -> list[Record]:
        """So far. An eval that was cancelled or has failed keeps them."""
        questions = self._stores.evals.questions(job.id)
        if found := [Record.model_validate(r) for each in questions for r in each.records]:
            return found
        raise Conflict(f"This eval is {job.status}, and has no results.")

    def _check_options(self, options: EvalJobOptions) -> None:
        if options.judge and not options.answers:
            raise InvalidInput("The judge grades answers, so it can't go with `answers: false`.")
        models = [*self._models.llms] if options.answers else []
        models += [self._models.llm("judge")] if options.judge or options.draft else []
        for model in filter(None, models):
            cap_of(options).check_can_price(model)

    def _checked(
        self, sent: Sequence[Case], options: EvalJobOptions, collection: Collection, place: str
    ) -> list[Case]:
        catalog, longest = self._stores.catalog, self._config.query.max_characters
        _check_count(min(len(sent), options.limit or len(sent)))
        for number, case in enumerate(sent, 1):
            if len(case.question) > longest:
                raise TooLarge(f"{place}: question {number} has over {longest:,} characters.")

        @cache
        def find(id_: str) -> str | None:
            """A suite names a file by its path inside the folder that was ingested."""
            if catalog.fingerprints(collection, [id_]):
                return id_
            found = [each.id for each in catalog.documents(collection, 2, name=id_)]
            if len(found) > 1:
                raise InvalidInput(f"{place}: {id_!r} may be {' or '.join(found)}. Say which.")
            return next(iter(found), None)

        return numbered(sent, find, place)

    def _collected(self, name: str, options: EvalJobOptions) -> tuple[list[JudgedCase], list[str]]:
        """Without their runs' ids, by which a log could tell who asked."""
        if not options.from_feedback:
            return [], []
        by_anyone = options.from_feedback == "everyone"
        found, outdated = cases_from_feedback(self._stores.database, name, by_anyone, True)
        notes = [
            f"Feedback on {outdated:,} answers was left out, as their documents have changed."
        ] * bool(outdated)
        notes += ["No answer has been approved or corrected yet."] * (not found and not outdated)
        return [
            JudgedCase(case.model_copy(update={"id": f"feedback-{number}"}), documents)
            for number, (case, documents) in enumerate(found, 1)
        ], notes


def cap_of(options: EvalJobOptions) -> Budget:
    message = f"The next call to the model could pass the cap of ${options.max_cost_usd or 0:g}."
    return Budget(
        max_cost_usd=options.max_cost_usd,
        cost_setting="max_cost_usd",
        error=lambda: SpendingCapReached(message),
    )


def _quoted_by(case: Case) -> list[str]:
    return (case.supporting or []) if case.quotes else []


def _check_count(count: int) -> None:
    if count > MAX_QUESTIONS:
        raise TooLarge(
            f"That makes {count:,} questions, and an eval takes {MAX_QUESTIONS:,}. "
            "Send fewer, or set a limit."
        )
