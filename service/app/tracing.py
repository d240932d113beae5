"""Sends a trace of each query, if a collector is configured."""

import time
from collections.abc import Awaitable
from importlib.metadata import version
from typing import TYPE_CHECKING, TypeVar

from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from router.pipeline.recorder import RunRecorder
from service.config.tracing import TracingSettings
from service.wiring.model_calls import noting_calls

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider

Result = TypeVar("Result")

_TRACES_PATH = "/v1/traces"
_TIMEOUT_S = 5


class Tracing:
    """Spans are made when the run ends, from its record, so the pipeline knows nothing of them."""

    def __init__(self, settings: TracingSettings) -> None:
        self._user_text = settings.user_text
        self._provider = _open_provider(settings) if settings.is_on else None

    async def traced(
        self,
        name: str,
        work: Awaitable[Result],
        recorder: RunRecorder,
        request: QueryRequest | None = None,
    ) -> Result:
        if not self._provider:
            return await work
        from service.app.spans import EndedRun, RunSpans

        start_ns = time.time_ns()
        outcome: object = None
        with noting_calls() as calls:
            try:
                outcome = result = await work
                return result
            except BaseException as error:
                outcome = error
                raise
            finally:
                response = outcome if isinstance(outcome, QueryResponse) else None
                failure = outcome if isinstance(outcome, BaseException) else None
                run = EndedRun(name, start_ns, recorder, calls, request, response, failure)
                RunSpans(self._provider.get_tracer("trivium"), run, self._user_text).emit()

    def close(self) -> None:
        """Sends what is waiting."""
        if self._provider:
            self._provider.shutdown()


def _open_provider(settings: TracingSettings) -> "TracerProvider":
    """Not the global one, to which other libraries would add spans with paths and prompts."""
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    base = str(settings.endpoint or "").rstrip("/").removesuffix(_TRACES_PATH)
    exporter = OTLPSpanExporter(
        base + _TRACES_PATH if base else None,
        headers={name: value.get_secret_value() for name, value in settings.headers.items()},
        timeout=_TIMEOUT_S,
    )
    ours = Resource.create({"service.name": "trivium", "service.version": version("trivium-rag")})
    provider = TracerProvider(
        resource=ours.merge(OTELResourceDetector().detect()), shutdown_on_exit=False
    )
    provider.add_span_processor(BatchSpanProcessor(exporter))
    return provider
