"""LiteLLM, set up to stay off the network, and its errors as Trivium's.

Importing this takes seconds, so only modules that talk to a remote model do.
"""

import logging
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import openai

from core.errors import ConfigError, ModelError, ModelTimeout, ModelUnavailable
from core.models.endpoint import EndpointSettings
from core.models.remote.retries import is_out_of_credit

# Read during the import. Without them LiteLLM fetches tables from GitHub and loads `.env`.
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")

import litellm

__all__ = ["litellm", "provider_of", "translated_errors"]

warnings.filterwarnings("ignore", r"Items? .* using the `ReadOnly` qualifier")  # in its types
# Its worker for callbacks, of which we have none, is dropped whenever a job uses another loop.
logging.getLogger("asyncio").addFilter(lambda record: "LoggingWorker" not in record.getMessage())
litellm.disable_hf_tokenizer_download = True
litellm.suppress_debug_info = True
litellm.DEFAULT_MAX_RETRIES = 0  # for embeddings it takes `max_retries=0` for unset
litellm.drop_params = True  # some reasoning models refuse a temperature


async def _log_nothing(*_: object, **__: object) -> None:
    pass


# Trivium prices calls itself and sets no callbacks. LiteLLM has no setting to skip either step,
# and they take half of the CPU time of a call.
litellm.Logging.response_cost_calculator = lambda *_, **__: None
litellm.Logging.async_success_handler = _log_nothing

_BUSY_STATUSES = (429, 503, 529)
_TOO_LONG = re.compile(r"(?:exceeds?|maximum)\b.{0,20}\bcontext (?:length|size|window)", re.I)


def provider_of(settings: EndpointSettings, section: str) -> str:
    try:
        return str(litellm.get_llm_provider(settings.model, api_base=settings.api_base)[1])
    except openai.OpenAIError as error:
        raise ConfigError(
            f"{section}.model: {settings.model!r} names no provider that LiteLLM knows. Write it "
            "as provider/model; for any OpenAI-compatible server that is openai/NAME."
        ) from error


@contextmanager
def translated_errors(settings: EndpointSettings, section: str) -> Iterator[None]:
    subject = f"The model {settings.model!r}"
    try:
        yield
    except (TimeoutError, openai.OpenAIError) as error:
        original = getattr(error, "original_exception", None) or error  # of a stream
        if isinstance(original, TimeoutError | openai.APITimeoutError):
            raise ModelTimeout(
                f"{subject} didn't finish within {settings.timeout_s:g} s. "
                f"Try again, or raise {section}.timeout_s."
            ) from error
        status = getattr(error, "status_code", None)
        cause = settings.redact(str(error)).partition("\n")[0][:400]
        if status == 401:
            raise ModelError(f"{subject} refused the key. Check {section}.api_key.") from error
        if status == 403:
            raise ModelError(
                f"{subject} isn't open to this account or region. Check {section}.model, and "
                f"what the key may use. ({cause})"
            ) from error
        if is_out_of_credit(error):
            raise ModelError(
                f"{subject} is refused, since the account is out of credit."
            ) from error
        # LiteLLM gives this no type of its own for some providers, Ollama among them.
        if isinstance(error, litellm.ContextWindowExceededError) or _TOO_LONG.search(cause):
            limit = "max_tokens" if section == "embedding" else "context_tokens"
            raise ModelError(
                f"{subject} found the text too long for its window. "
                f"Set {section}.{limit} to its true size, or lower. ({cause})"
            ) from error
        if isinstance(error, litellm.ContentPolicyViolationError):
            raise ModelError(f"{subject} refused, under its provider's content policy.") from error
        if (
            isinstance(error, litellm.exceptions.MidStreamFallbackError)
            and status not in _BUSY_STATUSES
        ):
            raise ModelError(f"{subject} broke off its reply. Try again. ({cause})") from error
        if status == 404:
            raise ModelError(
                f"{subject} wasn't found. Check {section}.model and {section}.api_base. ({cause})"
            ) from error
        if status in _BUSY_STATUSES:
            raise ModelUnavailable(f"{subject} is busy. Try again later. ({cause})") from error
        raise ModelError(
            f"{subject} failed. Check that its server is up, and the settings under [{section}]. "
            f"({cause})"
        ) from error
