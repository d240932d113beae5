"""Help and completion answer at once, because they load none of what the commands run."""

import os
import re
import subprocess
from pathlib import Path
from typing import get_args

import pytest
from typer.main import get_command

from core.records.documents import DEFAULT_COLLECTION
from eval.drafting.questions import SHARES
from router.contracts.routing import AUTO
from service.app.logs import PACKAGES
from service.cli import options, terminal
from service.cli.commands import app
from service.config.keys import KeyRole
from service.wiring.components import ROUTES
from tests.processes import TRIVIUM

COMPLETING = {"_TRIVIUM_COMPLETE": "complete_bash", "COMP_CWORD": "3"}
LIGHT = re.compile(r"core(\.errors|\.progress)?|router|service(\.cli(\.\w+)?)?")
OURS = ("core", "eval", "indexers", "router", "service")


def every_command(command, *path):
    yield path, command
    for name, each in getattr(command, "commands", {}).items():
        yield from every_command(each, *path, name)


COMMANDS = dict(every_command(get_command(app)))


def assert_light(result):
    modules = set(re.findall(r"\| +([\w.]+)$", result.stderr, re.MULTILINE))
    assert "service.cli.commands" in modules
    assert {m for m in modules if m.split(".")[0] in OURS and not LIGHT.fullmatch(m)} == set()
    assert modules & {"numpy", "httpx", "tomlkit", "yaml", "mcp", "rich"} == set()


def profiled(*arguments, **environment):
    environment |= {"PYTHONPROFILEIMPORTTIME": "1"}
    return subprocess.run(
        [TRIVIUM, *arguments], env=os.environ | environment, text=True, capture_output=True
    )


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_help_loads_only_the_command_line(path):
    result = profiled(*path, "--help")
    assert result.returncode == 0 and " ".join(["Usage: trivium", *path]) in result.stdout
    assert_light(result)


def test_the_version_loads_only_the_command_line():
    result = profiled("--version")
    assert re.fullmatch(r"trivium \d+\.\d+\.\d+\n", result.stdout)
    assert_light(result)


@pytest.mark.parametrize("words", ["ask --route gr", "ingest notes --sy", "eval suite --rou"])
def test_completion_loads_only_the_command_line(words):
    result = profiled(COMP_WORDS=f"trivium {words}", **COMPLETING)
    assert result.stdout.startswith(words.split()[-1])
    assert_light(result)


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("in", "ingest init"),
        ("ask 'Who is it?' --route g", "global graph"),
        ("eval suite --routes auto,v", "auto,vector"),
        ("eval --ro", "--routes"),
        ("eval com", "compare"),
        ("keys new mara --role w", "write"),
        ("ingest no", ""),  # which leaves it to bash to offer files
    ],
)
def test_bash_completes_commands_options_and_routes(words, offered):
    script = """
        eval "$(trivium --show-completion)"
        COMP_WORDS=(trivium "$@") COMP_CWORD=$#
        _trivium_completion trivium
        echo "${COMPREPLY[@]}"
    """
    path = {"PATH": f"{Path(TRIVIUM).parent}{os.pathsep}{os.environ['PATH']}"}
    typed = re.findall(r"'.*?'|\S+", words)
    command = ["bash", "-ec", script, "bash", *typed]
    assert subprocess.check_output(command, env=os.environ | path, text=True).strip() == offered


def test_help_puts_every_command_in_a_section_and_the_main_ones_first():
    text = profiled("--help").stdout
    listed = re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)
    assert listed[:3] == ["serve", "ingest", "ask"]
    assert sorted(listed) == sorted(COMMANDS[()].commands)


def test_what_the_command_line_knows_without_loading_the_engine_is_what_the_engine_says():
    def option(name, *path):
        return next(each for each in COMMANDS[path].params if each.name == name)

    assert (options.DEFAULT_COLLECTION, options.AUTO) == (DEFAULT_COLLECTION, AUTO)
    assert terminal._PACKAGES == PACKAGES
    assert sorted(options.route_names()) == sorted([AUTO, *ROUTES])
    assert ", ".join(SHARES) in option("types", "eval", "generate").help
    assert "|".join(get_args(KeyRole)) in profiled("keys", "new", "--help").stdout
