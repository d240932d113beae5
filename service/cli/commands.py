"""Gathers the commands, each of which parses, calls one thing and renders."""

from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperGroup

from service.cli import (
    answers,
    evaluation,
    flows,
    ingest,
    keys,
    knowledge,
    mcp,
    operations,
    runs,
    tuning,
)
from service.cli.options import ConfigFile

_SECTIONS = {
    "Start here": ("serve", "ingest", "ask", "init"),
    "Flows and agents": ("flow", "runs", "mcp"),
    "Measure and tune": ("eval", "tune", "router"),
    "The knowledge graph": ("enrich", "export"),
    "Operate": ("worker", "doctor", "keys", "models", "backup", "restore", "reindex"),
}
_SUMMARY = 100  # characters


class _Sections(TyperGroup):
    """Lists the commands by what they are for."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(_SUMMARY)) for name in names]
                )


app = typer.Typer(
    cls=_Sections,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # loading Rich would take a third of the time that help has
    context_settings={"max_content_width": 100},
)
app.add_typer(answers.commands)
app.add_typer(ingest.commands)
app.add_typer(evaluation.commands, name="eval")
app.add_typer(knowledge.commands)
app.add_typer(tuning.commands)
app.add_typer(operations.commands)
app.add_typer(mcp.commands)
app.add_typer(flows.commands, name="flow")
app.add_typer(runs.commands, name="runs")
app.add_typer(keys.commands, name="keys")


def _show_version(wanted: bool | None) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"trivium {version('trivium-rag')}")
        raise typer.Exit


@app.callback()
def trivium(
    context: typer.Context,
    config: ConfigFile = None,
    _version: Annotated[
        bool | None,
        Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = None,  # Typer would load Pydantic to check a False
) -> None:
    """Cited answers over your documents, by the cheapest route that can give them."""
    context.obj = config
