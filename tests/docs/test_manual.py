"""The manual's commands, examples and links. Pages that need more have tests of their own."""

import json
import os
import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
import typer

from router.flows.files import parse_flow
from service.cli.commands import app as cli
from tests import played
from tests.remote_model import Reply

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
INSTALLING = ("make ", "python -m ", "~/trivium/bin/pip ", "source ")  # see `make check-install`


def blocks(page, language, section=""):
    """`section` is the first words of a heading."""
    text = page.read_text("utf-8")
    if section:
        (text,) = [part for part in text.split("\n## ") if part.startswith(section)]
    found = re.findall(rf"^( *)```{language}\n(.*?)```", text, re.S | re.M)
    return [textwrap.dedent(text) for _, text in found]


def commands(page, sections=()):
    """A line that ends in a backslash or an open quote goes on in the next."""
    pending = ""
    shown = (block for section in sections or [""] for block in blocks(page, "sh", section))
    for line in "".join(shown).replace("\\\n", "").splitlines():
        pending += f"{line}\n"
        try:
            words = shlex.split(pending, comments=True)
        except ValueError:
            continue
        if words:
            yield pending.strip(), words
        pending = ""


@pytest.fixture
def follow(trivium, open_app, serve, tmp_path, monkeypatch):
    """Runs a page's commands in order, beside a server, and returns what each printed."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    app = open_app(None, flows={"folder": tmp_path / "flows"})
    address = serve(app).base_url.netloc.decode()
    (tmp_path / ".trivium").symlink_to(app.folder.path)

    def run(line, words, environment):
        if words[0] != "trivium":
            line = line.replace("curl localhost:8000", f"curl --noproxy '*' --fail {address}")
            home = os.environ | {"HOME": str(tmp_path)}
            options = {"cwd": tmp_path, "env": home, "text": True, "capture_output": True}
            return subprocess.run(["bash", "-ec", line], **options)
        words = ["ingest" if word == "serve" else word.replace("~/", "") for word in words[1:]]
        return trivium(*words, **environment)

    def follow(page, *sections, **environment):
        printed = {}
        for line, words in commands(ROOT / page, sections):
            if not line.startswith(INSTALLING):
                done = run(line, words, environment)
                assert done.returncode == 0, f"{line}\n{done.stderr}"
                printed[line] = done.stdout
        return lambda part: next(text for line, text in printed.items() if part in line)

    return follow


def is_part(shown, whole):
    if isinstance(shown, dict):
        return all(is_part(value, whole[key]) for key, value in shown.items())
    if isinstance(shown, list):
        return len(shown) <= len(whole) and all(map(is_part, shown, whole))
    return shown == whole


def test_the_readme_leads_to_a_tuned_threshold(follow, trivium, tmp_path, llm, remote):
    (tmp_path / "my-suite").mkdir()
    rows = "".join(f"Who keeps spare key {n}?,Ingrid Solheim,single_hop\n" for n in range(27))
    (tmp_path / "my-suite" / "questions.csv").write_text(blocks(PAGES[0], "csv")[0] + rows, "utf-8")
    (tmp_path / "trivium.toml").write_text("[routing]\nmin_support = 1.01\n")
    remote.script(Reply("Ingrid Solheim [1]"))
    trivium("ingest", "examples/corpus")  # as `make run` does
    printed = follow("README.md", **{f"TRIVIUM_LLM__{k.upper()}": v for k, v in llm.items()})
    shown = json.loads(blocks(PAGES[0], "json")[0])
    del shown["usage"], shown["routing"]  # their figures vary with the processor
    assert shown.pop("answer").startswith(json.loads(printed("curl"))["answer"].partition(" ")[0])
    assert is_part(shown, json.loads(printed("curl")))
    assert "[collections.notes.routing]" in (tmp_path / "trivium.toml").read_text()


def test_getting_started(follow, tmp_path):
    assert json.loads(follow("docs/getting-started.md")("--json"))["route"] == "graph"
    assert (tmp_path / "trivium.toml").exists()


def test_the_apis_examples(follow, tmp_path):
    (tmp_path / "leave.md").write_text("Staff get 28 days.")
    uploaded = follow("docs/documents.md", "Over HTTP")("upload")
    assert json.loads(uploaded)["ids"] == ["policies/leave.md"]
    printed = follow("docs/api.md")
    assert json.loads(printed("/query"))["answer"] == "Staff get 28 days. [1]"
    assert json.loads(printed("/verify"))["claims"]


def test_every_shipped_flow_runs_from_the_docs(follow, tmp_path, llm, remote):
    claims = tmp_path / "examples" / "claims" / "questions.jsonl"
    claims.write_bytes(b"\n".join(claims.read_bytes().splitlines()[:12]))
    remote.script(played.reply)  # only `calibrate` runs outside the server
    model = {f"TRIVIUM_LLM__{key.upper()}": value for key, value in llm.items()}
    printed = follow("docs/flows.md", "The shipped flows", "Reviews", "Decisions", **model)
    assert "Quillfeather" in printed("run ensemble")
    assert "seven years" in printed("run research") and "300 km" in printed("run research")
    assert "worker 2" in printed("runs show")
    assert "Waiting for review" in printed("run reviewed")
    assert printed("next edit").startswith("Four, until 31 March [1]")
    assert printed("run warranty").startswith("Decision: covered.")


def test_runs_conversations_and_precedents(follow, tmp_path):
    printed = follow("docs/runs.md")
    assert "never" in printed("runs stats")
    assert "understood as: and what grade is Maren Pellowick?" in printed("is she")
    assert "approved before" in printed("For how long")
    assert (tmp_path / "suites" / "approved" / "questions.jsonl").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_names_only_commands_options_files_and_links_that_exist(page):
    text = page.read_text("utf-8")
    inline = (shlex.split(each) for each in re.findall(r"`(trivium [^`|]+)`", text))
    for words in (*(words for _, words in commands(page) if words[0] == "trivium"), *inline):
        command, rest = typer.main.get_command(cli), words[1:]
        while rest and hasattr(command, "commands"):
            if command.name == "eval" and rest[0] not in command.commands:
                rest.insert(0, "run")
            if rest[0].startswith("-"):
                break
            command = command.commands[rest.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {*re.findall(r"(?<!\S)\[?(--[\w-]+)", " ".join(rest))} <= known | {"--help"}, words
    # A paragraph that introduces code may name the file that the reader is to write.
    examples = "".join(re.findall(r"(?:^.+\n)+\s*```python\n.*", text, re.M))
    for path in re.findall(r"`((?:core|eval|indexers|router|service|tests)/[\w/]+\.py)`", text):
        assert path in examples or (ROOT / path).exists(), path
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)(?:#([^)]*))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
        slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert anchor in slugs, f"{file}#{anchor}"


def test_the_flow_in_the_docs_loads():
    (text,) = blocks(ROOT / "docs" / "flows.md", "yaml")
    assert parse_flow(text, "flows.md").first == "limits"
