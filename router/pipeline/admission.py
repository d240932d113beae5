"""Checks a request against the limits, and works out its budget, before any work is done."""

from collections.abc import Collection, Iterable

from core.errors import InvalidInput, TooLarge
from core.models.budget import Budget
from core.models.llm import Llm
from core.records.access import AccessScope
from core.records.filters import Filter
from core.validation import unknown_name
from router.contracts.context import QueryContext
from router.contracts.request import QueryRequest
from router.contracts.routing import AUTO
from router.contracts.settings import BudgetRequest, BudgetSettings, QueryLimits


def check_request(request: QueryRequest, limits: QueryLimits, routes: Collection[str]) -> None:
    if request.route not in (known := [AUTO, *routes]):
        raise InvalidInput(f"route: {unknown_name('route', request.route, known)}")
    if len(request.query) > limits.max_characters:
        raise TooLarge(
            f"The question has {len(request.query):,} characters, and the limit is "
            f"{limits.max_characters:,}. Shorten it, add the long text as a document, "
            "or raise query.max_characters."
        )
    where = request.filter or Filter()
    clauses = (where, *(where.any_of or ()))
    sizes = [match.size for clause in clauses for match in clause.matches()]
    for what, size, setting in (
        ("top_k is {:,}", request.top_k or 0, "max_top_k"),
        ("filter has {:,} fields", len(where.metadata), "max_filter_fields"),
        ("filter has a list of {:,} values", max(sizes, default=0), "max_filter_values"),
    ):
        if size > (limit := getattr(limits, setting)):
            raise InvalidInput(
                f"{what.format(size)}, and the limit is {limit:,}. "
                f"Ask for less, or raise query.{setting}."
            )


def open_context(
    asked: BudgetRequest,
    ceiling: BudgetSettings,
    access: AccessScope,
    quota: Budget | None,
    models: Iterable[Llm | None],
) -> QueryContext:
    """`models` are those that the query may call."""
    caps = [cost for cost in (ceiling.max_cost_usd, asked.max_cost_usd) if cost is not None]
    max_tokens = min(ceiling.max_tokens, asked.max_tokens or ceiling.max_tokens)
    budget = Budget(max_tokens, min(caps, default=None), quota)
    for model in filter(None, models):
        budget.check_can_price(model)
    return QueryContext(
        access, budget, min(ceiling.timeout_s, asked.timeout_s or ceiling.timeout_s)
    )
