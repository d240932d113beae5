"""The one retry policy for remote models."""

import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import tenacity

_RATE_LIMITED = 429
_LONGEST_WAIT_S, _LONGEST_WAIT_BEFORE_FALLBACK_S = 120, 5
_WAITS_FOR_A_RATE_LIMIT_S = (2, 10, 50)  # together they outlast a limit that is set by the minute
_backoff = tenacity.wait_random_exponential(multiplier=0.5, max=8)


def retry_policy(max_retries: int, has_fallback: bool = False) -> dict[str, Any]:
    """Arguments for tenacity's `Retrying` and `AsyncRetrying`."""
    longest = _LONGEST_WAIT_BEFORE_FALLBACK_S if has_fallback else _LONGEST_WAIT_S

    def is_last(state: tenacity.RetryCallState) -> bool:
        return state.attempt_number > max_retries or state.upcoming_sleep > longest

    return {
        "retry": tenacity.retry_if_exception(_is_transient),
        "wait": _wait,
        "stop": is_last,
        "reraise": True,
    }


def _is_transient(error: BaseException) -> bool:
    # A timeout isn't retried: the provider may have billed the call, and the caller has waited.
    status = getattr(error, "status_code", 0) or 0
    return status >= 500 or (status == _RATE_LIMITED and not is_out_of_credit(error))


def is_out_of_credit(error: BaseException) -> bool:
    """OpenAI reports that as a 429 too."""
    return "insufficient_quota" in f"{error} {getattr(error, 'body', '')}"


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if (asked := _retry_after(error)) is not None:
        return asked
    if getattr(error, "status_code", None) != _RATE_LIMITED:
        return _backoff(state)
    return _WAITS_FOR_A_RATE_LIMIT_S[: state.attempt_number][-1] * random.uniform(1, 1.2)


def _retry_after(error: BaseException | None) -> float | None:
    """RFC 9110 allows a number of seconds or a date."""
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, float(parsedate_to_datetime(value).timestamp()) - time.time())
    return None
