"""A run that has ended, as spans named by OpenTelemetry's conventions for generative AI."""

import json
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, set_span_in_context

from core.errors import TriviumError
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse, Usage
from router.pipeline.recorder import RunRecorder
from router.pipeline.timeline import ModelCall, StepRecord
from router.runs.conversations import conversation_of
from service.wiring.model_calls import TimedCall

_NS_A_MS = 1_000_000
# LiteLLM's names, where the conventions have another.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}

Attributes = dict[str, Any]


class EndedRun(NamedTuple):
    name: str
    start_ns: int
    recorder: RunRecorder
    calls: Sequence[TimedCall]
    request: QueryRequest | None
    response: QueryResponse | None
    error: BaseException | None


class _StepSpan(NamedTuple):
    step: StepRecord
    start_ns: int
    end_ns: int
    span: Span


class RunSpans:
    """An attribute that holds a user's or a document's words must go through `_text`."""

    def __init__(self, tracer: Tracer, run: EndedRun, user_text: bool) -> None:
        self._tracer, self._run, self._user_text = tracer, run, user_text
        self._end_ns = time.time_ns()
        self._steps: list[_StepSpan] = []

    def emit(self) -> None:
        run = self._run
        name = (run.request and run.request.flow) or run.name
        root = self._start(f"invoke_workflow {name}", None, run.start_ns, self._of_run(name))
        for step, start_ns, end_ns in self._timed_steps():
            around = (s for s in self._steps if s.end_ns >= end_ns and _may_hold(s.step, step))
            parent = [root, *(each.span for each in around)][-1]
            span = self._start(*self._of_step(step, parent, start_ns))
            self._steps.append(_StepSpan(step, start_ns, end_ns, span))
        for call in run.calls:
            span = self._start(*self._of_call(call, self._step_of(call) or root), _kind_of(call))
            self._end(span, call.end_ns, call.error)
        for step, _, end_ns, span in self._steps:
            if step.has_failed:
                span.set_attribute(
                    "error.type", type(run.error).__name__ if run.error else "_OTHER"
                )
                span.set_status(StatusCode.ERROR)
            span.end(end_ns)
        self._end(root, self._end_ns, run.error)

    def _timed_steps(self) -> list[tuple[StepRecord, int, int]]:
        """Those since the run began or was resumed. A review's own step starts at its pause."""
        steps, start_ns = self._run.recorder.timeline.steps, self._run.start_ns
        if self._run.response and self._run.response.cached:
            return []  # they were another run's
        ms_since = (self._end_ns - start_ns) / _NS_A_MS
        # The timeline counts from the run's first start, and its last step has only just ended.
        origin_ms = max(max((step.end_ms for step in steps), default=0) - ms_since, 0)

        def at(ms: float) -> int:
            return min(start_ns + int(max(ms - origin_ms, 0) * _NS_A_MS), self._end_ns)

        return [(s, at(s.start_ms), at(s.end_ms)) for s in steps if s.end_ms >= origin_ms]

    def _step_of(self, call: TimedCall) -> Span | None:
        """The innermost that was running. Of workers' steps side by side, the one that lists it."""
        middle = (call.start_ns + call.end_ns) // 2
        running = [each for each in self._steps if each.start_ns <= middle <= each.end_ns]
        if call.completion:
            listed = ModelCall.model_validate(call.completion, from_attributes=True)
            running = [each for each in running if listed in each.step.model_calls] or running
        return running[-1].span if running else None

    def _of_run(self, name: str) -> Attributes:
        _, _, recorder, _, request, response, _ = self._run
        usage = Usage.of(recorder.unbilled_calls)
        found: Attributes = {
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": name,
            "trivium.run_id": recorder.context.run_id,
            # Not as gen_ai.usage, or a back end would add the calls' tokens to these.
            "trivium.tokens": usage.tokens,
            "trivium.cost_usd": usage.cost_usd,
        }
        if request:
            chosen = request.collection, request.conversation_id, recorder.context.access
            found |= {
                "gen_ai.conversation.id": conversation_of(*chosen),  # a digest
                "trivium.collection": request.collection,
                "trivium.route": recorder.route,
                **self._text({"gen_ai.input.messages": [_message("user", request.query)]}),
            }
        if response:
            said = [_message("assistant", response.answer or "") | {"finish_reason": "stop"}]
            found |= {
                "trivium.status": response.status,
                "trivium.cached": bool(response.cached),
                "trivium.support": next((a.support for a in recorder.attempts[::-1]), None),
                "trivium.warnings": [warning.code for warning in response.warnings],
                **self._text({"gen_ai.output.messages": said} if response.answer else {}),
            }
        return found

    def _of_step(
        self, step: StepRecord, parent: Span, start_ns: int
    ) -> tuple[str, Span, int, Attributes]:
        found: Attributes = {"trivium.step": step.name, "trivium.branch": step.branch}
        if step.kind != "retrieve" or not self._run.request:
            return step.kind, parent, start_ns, found
        source = self._run.request.collection
        documents = [{"id": each.document_id} for each in step.passages]
        found |= {
            "gen_ai.operation.name": "retrieval",
            "gen_ai.data_source.id": source,
            "trivium.passages": len(step.passages),
            **self._text({"gen_ai.retrieval.documents": documents}),
        }
        return f"retrieval {source}", parent, start_ns, found

    def _of_call(self, call: TimedCall, parent: Span) -> tuple[str, Span, int, Attributes]:
        provider, _, model = (
            call.model.partition("/") if "/" in call.model else ("", "", call.model)
        )
        asked = "\n\n".join([call.prompt.content, *call.prompt.questions])
        found: Attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": (
                "trivium" if call.is_local else _PROVIDERS.get(provider, provider or "litellm")
            ),
            "gen_ai.request.model": model,
            "gen_ai.request.max_tokens": call.max_tokens,
            "gen_ai.output.type": "json" if call.prompt.reply_schema else "text",
            **self._text({"gen_ai.system_instructions": _parts(call.prompt.instructions)}),
            **self._text({"gen_ai.input.messages": [_message("user", asked)]}),
        }
        if reply := call.completion:
            ending = "length" if reply.truncated else "content_filter" if reply.refused else "stop"
            reason = "error" if call.error else ending
            said = _message("assistant", reply.text) | {"finish_reason": reason}
            found |= {
                "gen_ai.usage.input_tokens": reply.prompt_tokens,
                "gen_ai.usage.output_tokens": reply.completion_tokens,
                "gen_ai.response.finish_reasons": [reason],
                "trivium.cost_usd": reply.cost_usd,
                **self._text({"gen_ai.output.messages": [said]}),
            }
        return f"chat {model}", parent, call.start_ns, found

    def _text(self, attributes: Attributes) -> Attributes:
        shown = attributes.items() if self._user_text else ()
        return {name: json.dumps(value, ensure_ascii=False) for name, value in shown}

    def _start(
        self,
        name: str,
        parent: Span | None,
        start_ns: int,
        attributes: Attributes,
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> Span:
        """With no `parent`, it continues the caller's trace, if there is one."""
        context = set_span_in_context(parent) if parent else None
        known = {key: value for key, value in attributes.items() if value is not None}
        return self._tracer.start_span(name, context, kind, known, start_time=start_ns)

    def _end(self, span: Span, end_ns: int, error: BaseException | None) -> None:
        if error:
            span.set_attribute("error.type", type(error).__name__)
            is_shown = self._user_text and isinstance(error, TriviumError)  # which hides secrets
            span.set_status(StatusCode.ERROR, str(error) if is_shown else None)
        span.end(end_ns)


def _may_hold(outer: StepRecord, inner: StepRecord) -> bool:
    """Workers run side by side, so one's step may fall within another's time."""
    return outer.worker in (None, inner.worker)


def _kind_of(call: TimedCall) -> SpanKind:
    return SpanKind.INTERNAL if call.is_local else SpanKind.CLIENT


def _parts(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "content": text}]


def _message(role: str, text: str) -> dict[str, object]:
    return {"role": role, "parts": _parts(text)}
