"""The commands that turn an eval's records into settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from service.cli import terminal
from service.cli.options import (
    DEFAULT_COLLECTION,
    AsJson,
    ConfigFile,
    collection_name,
    file_of,
    finite,
    load,
)

commands = typer.Typer()
router = typer.Typer(no_args_is_help=True, help="Fit the router to your own questions.")
commands.add_typer(router, name="router")

Records = Annotated[Path, Argument(metavar="DIR", help="The folder that `trivium eval` wrote.")]
ForCollection = Annotated[
    str | None,
    Option(
        "--collection",
        callback=collection_name,
        help="The collection whose settings these are.",
        show_default="the one that the eval named",
    ),
]


@commands.command()
def tune(
    context: typer.Context,
    folder: Records,
    max_tokens: Annotated[
        float | None, Option(min=0, callback=finite, help="A cap on the mean for a question.")
    ] = None,
    max_cost: Annotated[
        float | None, Option(min=0, callback=finite, help="The same, in US dollars.")
    ] = None,
    max_latency_ms: Annotated[
        float | None, Option(min=0, callback=finite, help="The same, in milliseconds.")
    ] = None,
    write: Annotated[bool, Option("--write", help="Put the thresholds in the config.")] = False,
    collection: ForCollection = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Find the best thresholds by replaying an eval's records.

    No model is called. With no cap, the best is the cheapest within one point of the best right
    minus wrong.
    """
    from eval.harness.records import read_records
    from eval.tuning import thresholds
    from eval.tuning.objective import Objective
    from service.cli import figures

    records, collection = read_records(folder), collection or _evaluated(folder)
    routing = load(context, config).routing_for(collection or DEFAULT_COLLECTION)
    tuning = thresholds.tune(records, routing, Objective(max_tokens, max_cost, max_latency_ms))
    if as_json:
        terminal.show_json(tuning)
    else:
        figures.show_tuning(tuning)
    if not tuning.is_gain:
        terminal.note("Your thresholds stand: no others did better on held-out questions.")
    elif write:
        _write(file_of(context, config), collection, tuning.best._asdict())
    else:
        terminal.note("Add --write to put the best thresholds in the config.")


@router.command()
def train(
    context: typer.Context,
    folder: Records,
    collection: ForCollection = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Fit a collection's own router, and use it if it wins on held-out questions."""
    from core.text.files import replace_file
    from eval.harness.records import read_records
    from eval.tuning.own_router import train_router
    from service.cli import figures

    records, name = read_records(folder), collection or _evaluated(folder) or DEFAULT_COLLECTION
    trial = train_router(records, load(context, config).routing_for(name))
    figures.show_router_trial(trial, as_json)
    if not trial.wins:
        terminal.note("It didn't win clearly, so nothing was changed. More questions may help.")
        return
    file, router_file = file_of(context, config), Path("routers", f"{name}.json")
    replace_file(file.parent / router_file, trial.router.model_dump_json().encode())
    _write(file, name, {"router": router_file.as_posix()})
    terminal.note("Its probabilities are new, so run `trivium eval` again before `trivium tune`.")


def _evaluated(folder: Path) -> str | None:
    from eval.harness.journal import read_state

    state = read_state(folder if folder.is_dir() else folder.parent)
    return state.collection if state else None


def _write(file: Path, collection: str | None, values: Mapping[str, object]) -> None:
    from service.config.edits import write_routing

    overridden = write_routing(file, collection, values)
    table = f"collections.{collection}.routing" if collection else "routing"
    written = ", ".join(f"{key} = {value}" for key, value in values.items())
    terminal.note(f"Wrote {written} under [{table}] in {file}. A running server takes it at once.")
    if overridden:
        terminal.note(
            f"But a TRIVIUM_ variable, or a collection's own table, still overrides "
            f"{', '.join(overridden)}. Remove it, or give --collection.",
            "yellow",
        )
