"""Checks a request against the limits, and works out its budget, before any work is done."""

from collections.abc import Iterable

from core.errors import InvalidInput, TooLarge
from core.filters import MAX_FILTER_VALUES, Filter
from core.models.llm import Llm
from router.budget import Allowance, Ledger
from router.request import QueryRequest
from router.settings import Budget, BudgetSettings, QueryLimits


def check_limits(request: QueryRequest, limits: QueryLimits) -> None:
    if len(request.query) > limits.max_characters:
        raise TooLarge(
            f"The question has {len(request.query):,} characters, and the limit is "
            f"{limits.max_characters:,}. Shorten it, add the long text as a document, "
            "or raise query.max_characters."
        )
    where = request.filter or Filter()
    lists = [len(where.document_ids or ()), *map(len, where.tag_choices())]
    for what, size, setting in (
        ("top_k is {:,}", request.top_k or 0, "max_top_k"),
        ("filter has {:,} fields", len(where.metadata), "max_filter_fields"),
        ("filter has a list of {:,} values", max(lists), "max_filter_values"),
    ):
        if size > (limit := getattr(limits, setting)):
            raise InvalidInput(
                f"{what.format(size)}, and the limit is {limit:,}. "
                f"Ask for less, or raise query.{setting}."
            )
    if sum(lists) > MAX_FILTER_VALUES:
        raise InvalidInput(f"filter has over {MAX_FILTER_VALUES:,} values in all. Ask for less.")


def open_ledger(
    asked: Budget,
    ceiling: BudgetSettings,
    allowance: Allowance | None,
    models: Iterable[Llm | None],
) -> Ledger:
    """`models` are those that the query may call."""
    caps = [cost for cost in (ceiling.max_cost_usd, asked.max_cost_usd) if cost is not None]
    has_daily_cap = allowance is not None and allowance.max_cost_usd is not None
    for model in models if caps or has_daily_cap else ():
        if model and model.price is None:
            cap = "budget.max_cost_usd" if caps else "Your key's daily_cost_usd"
            raise InvalidInput(
                f"{cap} can't be enforced: the price of {model.name} is unknown. "
                "Set llm.input_cost_per_token and llm.output_cost_per_token."
            )
    max_tokens = min(ceiling.max_tokens, asked.max_tokens or ceiling.max_tokens)
    return Ledger(max_tokens, min(caps, default=None), allowance)
