"""`make weights`: rebuilds the shipped weights. It runs in a checkout, so it isn't a command."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from eval.suites.format import load_suite
from eval.training import entities
from eval.training.corpora import TrainingCorpus
from eval.training.pipeline import Training
from service.config import Config, data_folder
from service.wiring.models import Models


def train(
    public_suites: Annotated[list[Path] | None, typer.Argument()] = None,
    only_entities: Annotated[bool, typer.Option(help="Stop after the entity model.")] = False,
    lexicon: Annotated[bool, typer.Option(help="Also rebuild that model's lexicon.")] = False,
) -> None:
    """Refit from the stored rows. Given the public suites, train everything from the start."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("eval").setLevel(logging.INFO)
    entities.train(Path("training"), Path("core/models/entities"), new_lexicon=lexicon)
    if only_entities:
        return
    training = Training(Path("training"), Path("router"))
    training.fit_meaning(encoder := Models(Config()).encoder)
    if public_suites:
        suites = [*training.own_suites(), *map(load_suite, public_suites)]
        corpora = [TrainingCorpus(suite, data_folder() / "training", encoder) for suite in suites]
        training.retrain(corpora)
    else:
        training.refit()
    print("The router's accuracy on each suite, with that suite left out:")
    for name, accuracy in training.router_accuracy().items():
        print(f"  {name:12} {accuracy:.1%}")


if __name__ == "__main__":
    typer.run(train)
