"""The `rule` and `decide` steps."""

from collections.abc import Mapping

from router.contracts.answer import Guidance
from router.contracts.response import Decided
from router.flows.calibration import Calibration, Purpose
from router.flows.conditions import holds, in_words
from router.flows.format import DecideStep, RuleStep
from router.flows.values import Value, Variable
from router.pipeline.steps import Pipeline

RULE = "rule"


def by_rule(
    name: str, step: RuleStep, values: Mapping[str, Value], types: Mapping[str, Variable]
) -> tuple[Decided | None, str]:
    """And the reason."""
    for rule in step.rules:
        if holds(rule.when, values, types):
            decided = Decided(step=name, choice=rule.then, probability=1, decided_by=RULE)
            return decided, rule.because or in_words(rule.when)
    return None, ""


async def by_model(
    name: str,
    step: DecideStep,
    calibration: Calibration | None,
    pipeline: Pipeline,
    guidance: Guidance,
) -> Decided:
    probabilities = await pipeline.weigh(step.options, guidance)
    model = pipeline.models.answer.name
    if calibration and calibration.purpose == Purpose.of(
        step, model, pipeline.resources.encoder.identity
    ):
        probabilities = calibration.apply(probabilities, pipeline.search.question.vector)
    else:
        calibration = None
        pipeline.recorder.warn(
            "decision_uncalibrated",
            f"The step {name!r} has no calibration for {model} and these options, so its "
            "probability is the model's own. Run `trivium flow calibrate`.",
        )
    open_to = [option for option in probabilities if option not in guidance.refused] or [
        *probabilities
    ]
    choice = max(open_to, key=probabilities.__getitem__)
    return Decided(
        step=name,
        choice=choice,
        probability=round(probabilities[choice], 4),
        probabilities={
            option: round(probability, 4) for option, probability in probabilities.items()
        },
        decided_by=model,
        is_calibrated=calibration is not None,
    )
