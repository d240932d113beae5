"""How to reach a remote model."""

from typing import Any

from pydantic import Field, SecretStr

from core.validation import Strict


class EndpointSettings(Strict):
    model: str
    api_base: str | None = Field(None, pattern=r"^https?://")
    api_key: SecretStr | None = None
    headers: dict[str, SecretStr] = {}
    timeout_s: float = Field(120, gt=0)
    max_retries: int = Field(3, ge=0, le=10)

    def call_arguments(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "api_base": self.api_base,
            "api_key": self.api_key.get_secret_value() if self.api_key else None,
            "extra_headers": {k: v.get_secret_value() for k, v in self.headers.items()} or None,
            "timeout": self.timeout_s,
            "max_retries": 0,  # providers retry differently, so it is done in one place instead
        }

    def redact(self, text: str) -> str:
        """Providers quote keys in their errors."""
        for secret in filter(None, (self.api_key, *self.headers.values())):
            text = text.replace(secret.get_secret_value(), "***")
        return text
