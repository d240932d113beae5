"""How to reach a remote model."""

import os
import re
from typing import Any

from pydantic import Field, JsonValue, SecretStr, field_validator

from core.validation import Strict

_SECRET_NAMES = ("_KEY", "_TOKEN", "_SECRET")
_URL_PASSWORD = re.compile(r"://[^/:]*:([^/]+)@")
_SHORTEST_SECRET = 4  # a local server's key is often a placeholder such as "x"
_OUR_OWN = {
    *("model", "api_base", "base_url", "api_key", "headers", "extra_headers", "timeout"),
    *("max_retries", "num_retries", "messages", "input", "stream", "stream_options", "n"),
    *("max_tokens", "max_completion_tokens", "response_format", "num_ctx"),
}


class EndpointSettings(Strict):
    model: str
    api_base: str | None = Field(None, pattern=r"^https?://")
    """The provider's address, such as `"http://localhost:11434"`."""
    api_key: SecretStr | None = None
    """Its key, such as `"sk-..."`. Unset, LiteLLM reads the provider's variable, as it does
    `OPENAI_API_KEY`."""
    headers: dict[str, SecretStr] = {}
    """Sent with every call, such as `{ X-Team = "search" }`."""
    timeout_s: float = Field(120, gt=0)
    """For each call. A stream gets it once to open and once to finish."""
    max_retries: int = Field(3, ge=0, le=10)
    """After a 429 or a 5xx. A timeout isn't retried."""
    parameters: dict[str, JsonValue] = {}
    """Passed to LiteLLM with every call, such as `{ reasoning_effort = "low" }`, or `think`,
    `api_version` or `base_model`."""

    @field_validator("parameters")
    @classmethod
    def _refuse_our_own(cls, parameters: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(_OUR_OWN & parameters.keys()):
            raise ValueError(f"{taken[0]} is set by Trivium, from the other keys of this table")
        return parameters

    def call_arguments(self) -> dict[str, Any]:
        return self.parameters | {
            "model": self.model,
            "api_base": self.api_base,
            "api_key": self.api_key.get_secret_value() if self.api_key else None,
            "extra_headers": {k: v.get_secret_value() for k, v in self.headers.items()} or None,
            "timeout": self.timeout_s,
            "max_retries": 0,  # providers retry differently, so it is done in one place instead
        }

    def redact(self, text: str) -> str:
        """Providers quote keys in their errors, also those that LiteLLM found in a variable."""
        secrets = [s.get_secret_value() for s in (self.api_key, *self.headers.values()) if s]
        secrets += [value for name, value in os.environ.items() if name.endswith(_SECRET_NAMES)]
        secrets += _URL_PASSWORD.findall(self.api_base or "")
        # A header's token may be quoted without its scheme.
        words = {word for secret in secrets for word in secret.split()[-1:]}
        for word in sorted(words, key=len, reverse=True):
            if len(word) >= _SHORTEST_SECRET:
                text = text.replace(word, "***")
        return text
