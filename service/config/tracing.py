"""The `[tracing]` table of the config."""

import os

from pydantic import HttpUrl, SecretStr

from core.validation import Strict

_STANDARD_VARIABLES = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"


class TracingSettings(Strict):
    """OpenTelemetry traces of queries. See docs/operations.md."""

    endpoint: HttpUrl | None = None
    """A collector's OTLP/HTTP address, such as `"http://localhost:4318"`. Unset, nothing is sent,
    unless `OTEL_EXPORTER_OTLP_ENDPOINT` is set."""
    headers: dict[str, SecretStr] = {}
    """Sent to the collector with each batch."""
    user_text: bool = False
    """Adds questions, prompts, replies, documents' ids and the messages of errors."""

    @property
    def is_on(self) -> bool:
        return bool(self.endpoint or any(map(os.environ.get, _STANDARD_VARIABLES)))
