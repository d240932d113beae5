"""The `rule` and `decide` steps."""

from collections.abc import Mapping

from router.flows.calibration import Calibration, Purpose
from router.flows.conditions import holds, in_words
from router.flows.format import DecideStep, RuleStep
from router.flows.values import Value, Variable
from router.response import Decided
from router.steps import Steps
from router.synthesis.draft import Guidance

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
    name: str, step: DecideStep, calibration: Calibration | None, steps: Steps, guidance: Guidance
) -> Decided:
    chances = await steps.weigh(step.options, guidance)
    model = steps.equipment.answering.writer(steps.trace).name
    if calibration and calibration.purpose == Purpose.of(
        step, model, steps.equipment.encoder.identity
    ):
        chances = calibration.apply(chances, steps.search.probe.question.vector)
    else:
        calibration = None
        steps.trace.warn(
            "decision_uncalibrated",
            f"The step {name!r} has no calibration for {model} and these options, so its "
            "probability is the model's own. Run `trivium flow calibrate`.",
        )
    open_to = [option for option in chances if option not in guidance.refused] or [*chances]
    choice = max(open_to, key=chances.__getitem__)
    return Decided(
        step=name,
        choice=choice,
        probability=round(chances[choice], 4),
        probabilities={option: round(chance, 4) for option, chance in chances.items()},
        decided_by=model,
        is_calibrated=calibration is not None,
    )
