"""`trivium flow distil`, `compile` and `export`: flows from runs and from prose, and to skills."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from service.cli import terminal
from service.cli.options import (
    DEFAULT_COLLECTION,
    AsJson,
    Collection,
    ConfigFile,
    MaxCost,
    library,
    load,
)

commands = typer.Typer()

_Out = Annotated[
    Path | None, Option(help="The draft's file.", show_default="one in the flows folder")
]
_Force = Annotated[bool, Option("--force", help="Replace what is there.")]


@commands.command()
def distil(
    context: typer.Context,
    collection: Collection = DEFAULT_COLLECTION,
    like: Annotated[str | None, Option(help="A question of the task, to pick it by.")] = None,
    flow: Annotated[str | None, Option(help="Only this flow's runs.")] = None,
    runs: Annotated[
        list[str] | None, Option("--run", help="Only these runs, by id. May be repeated.")
    ] = None,
    asked_as: Annotated[
        list[str] | None,
        Option(help="One more wording, such as 'Brief me on {supplier}'. May be repeated."),
    ] = None,
    out: _Out = None,
    force: _Force = False,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Draft a fixed flow from the approved runs of one recurring task."""
    from eval.procedures.drafts import check_free, write_draft
    from service.app.distilling import Choice, distil_runs
    from service.app.suite_folders import reading_catalog
    from service.cli.procedure_views import show_distilled
    from service.wiring.models import Models

    settings, choice = load(context, config), Choice(collection, flow, like, runs or [])
    with reading_catalog(settings) as database:
        draft, account = distil_runs(database, choice, asked_as or [], Models(settings).encoder)
    out = out or settings.flows.folder / f"{account.name}.yaml"
    check_free(out, library(settings), force)
    write_draft(out, draft, account.provenance, account.example, collection)
    terminal.show_json({"file": out, **dict(account)}) if as_json else show_distilled(account, out)


@commands.command("compile")
def compile_procedure(
    context: typer.Context,
    file: Annotated[Path, Argument(help="A policy or a SKILL.md, in any format that is ingested.")],
    out: _Out = None,
    force: _Force = False,
    max_cost: MaxCost = None,
    max_repairs: Annotated[
        int, Option(min=0, max=10, help="How often a flow with problems is sent back.")
    ] = 2,
    encoding: Annotated[
        str | None, Option(help="Of text that isn't UTF-8, such as cp1252.")
    ] = None,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Draft a flow from a written procedure. Use a strong model."""
    from core.models.budget import job_budget
    from eval.procedures.compiling import Compiler
    from eval.procedures.drafts import check_free
    from eval.procedures.written import read_procedure
    from router.contracts.response import Usage
    from service.app.compiling import compile_to, draft_name
    from service.cli.procedure_views import show_bill, show_compiled
    from service.wiring.models import Models

    settings = load(context, config)
    out = out or settings.flows.folder / f"{draft_name(file)}.yaml"
    check_free(out, library(settings), force)
    compiler = Compiler(Models(settings, job_budget(max_cost)).llm("plan"), max_repairs)
    compiler.check_size(file)
    procedure = read_procedure(file, settings.files, encoding)
    for warning in procedure.warnings:
        terminal.note(warning, "yellow")
    try:
        compiled = compile_to(out, procedure, compiler)
    finally:
        show_bill(usage := Usage.of(compiler.calls))
    terminal.show_json({**dict(compiled), "usage": usage}) if as_json else show_compiled(compiled)


@commands.command()
def export(
    context: typer.Context,
    flow: Annotated[str, Argument(help="A flow's name, or its file.")],
    out: Annotated[Path, Option(help="The folder to put the skill's folder in.")] = Path("skills"),
    name: Annotated[str | None, Option(help="The skill's.", show_default="the flow's")] = None,
    collection: Collection = DEFAULT_COLLECTION,
    force: _Force = False,
    as_json: AsJson = False,
    config: ConfigFile = None,
) -> None:
    """Write a flow as a skill folder, which any agent can run through this command line."""
    from eval.procedures.skills import export_skill

    known = library(load(context, config))
    folder = export_skill(known.locate(flow), out, name, collection, force, known.routes)
    terminal.report({"folder": folder}, f"Wrote the skill {folder}.", as_json)
