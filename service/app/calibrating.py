"""Runs a suite's cases as far as a flow's `decide` step, and saves what is fitted to them."""

import asyncio
from pathlib import Path

from core.errors import InvalidInput
from core.progress import Progress
from core.validation import unknown_name
from eval.harness.runner import EvalPlan
from eval.harness.variants import Variant
from eval.suites.format import Case, Suite
from eval.tuning.calibration import Fit, Observation, calibrated
from router.engine import Engine
from router.flows.calibration import Purpose
from router.flows.format import END, Branch, DecideStep
from router.flows.library import Flow, Library, calibration_file, save_calibrations
from service.app.evaluation import open_bench
from service.config import Config
from service.wiring.components import ROUTES
from service.wiring.models import Models


def calibrate_flow(
    config: Config, file: Path, name: str | None, suite: Suite, progress: Progress
) -> tuple[Fit, Path]:
    flow = Library(config.flows.folder, ROUTES).load(file)
    name, step = _decide_step(flow, name)
    EvalPlan([suite], [flow.name], flows={flow.name: flow})  # which checks each case's inputs
    labels = [_label(case, step, flow, suite) for case in suite.cases]
    models, seen, authors = Models(config), [], set()
    variant = Variant(flow.name, _ending_at(flow, name))
    with open_bench(config, models, suite, progress) as bench, asyncio.Runner() as loop:
        for done, (case, label) in enumerate(zip(suite.cases, labels, strict=True)):
            progress("Deciding", done, len(labels))
            if label and (found := loop.run(_observe(bench.engine, variant, case, name))):
                own, question, author = found
                seen.append(Observation(own, models.encoder.encode_query(question), label))
                authors.add(author)
    if len(authors) != 1:
        cause = "llm.fallback decided some of them" if authors else "none of them reaches it"
        raise InvalidInput(f"The step {name!r} can't be calibrated on these cases: {cause}.")
    calibration, fit = calibrated(seen, Purpose.of(step, authors.pop(), models.encoder.identity))
    save_calibrations(file, flow.calibrations | {name: calibration})
    return fit, calibration_file(file)


def _decide_step(flow: Flow, name: str | None) -> tuple[str, DecideStep]:
    steps = {n: step for n, step in flow.definition.steps.items() if isinstance(step, DecideStep)}
    if not steps:
        raise InvalidInput(f"The flow {flow.name!r} has no decide step to calibrate.")
    if name is None and len(steps) > 1:
        raise InvalidInput(f"Name the step with --step: {', '.join(steps)}.")
    if (name := name or next(iter(steps))) not in steps:
        raise InvalidInput(f"--step: {unknown_name('decide step', name, steps)}")
    return name, steps[name]


def _label(case: Case, step: DecideStep, flow: Flow, suite: Suite) -> str | None:
    """None for a case whose answer is another step's to give."""
    known = flow.definition.every_choice
    label = next(iter(case.answers or []), "")
    if label not in known:
        problem = unknown_name("option", label, known)
        raise InvalidInput(f"{suite.name}, question {case.id}: its answer is an {problem}")
    return label if label in step.options else None


def _ending_at(flow: Flow, name: str) -> Flow:
    steps = flow.definition.steps
    last = {name: steps[name].model_copy(update={"next": [Branch(to=END)]})}
    others = {step: each for step, each in flow.calibrations.items() if step != name}
    definition = flow.definition.model_copy(update={"steps": steps | last})
    return Flow(name=flow.name, definition=definition, calibrations=others)


async def _observe(
    engine: Engine, variant: Variant, case: Case, step: str
) -> tuple[dict[str, float], str, str] | None:
    """The model's probabilities, the question that it was asked, and its name."""
    request = variant.request(case)
    recorder = engine.admit(request)
    decided = (await engine.run(request, recorder, variant.flow)).decision
    if not decided or decided.step != step:
        return None
    return decided.probabilities, recorder.routed.question, decided.decided_by
