import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from core.errors import InvalidInput
from eval.procedures.skills import export_skill
from router.flows.library import calibration_file, load_flow

ROOT = Path(__file__).parents[3]
SIGN_OFF = """
inputs: {payee: {}}
steps:
  draft: {do: synthesize, text: "Pay {payee}", next: sign}
  sign: {do: review, back: draft}
"""


@pytest.fixture
def export(tmp_path):
    def export(text=SIGN_OFF, file="Sign_Off.yaml", name=None, force=False):
        (tmp_path / file).write_text(text)
        return export_skill(tmp_path / file, tmp_path / "my skills", name, "default", force)

    return export


def commands(page):
    return [
        line for block in re.findall(r"```sh\n(.*?)```", page, re.S) for line in block.splitlines()
    ]


def arguments(command, **values):
    """Filled in as SKILL.md says, and split as a shell would."""
    for name, value in values.items():
        command = command.replace(f"<{name.replace('_', ' ')}>", value.replace("'", "'\\''"))
    return shlex.split(command)[1:]


def test_commands_of_a_skill_run_with_and_without_a_server(
    export, trivium, open_app, serve, tmp_path
):
    folder = export()
    by_file, by_name, later = commands((folder / "SKILL.md").read_text())
    values = {"question": "--help", "payee": "O'Neil $(id); x", "this_folder": str(folder)}
    trivium("ingest", "notes")

    paused = json.loads(trivium(*arguments(by_file, **values)).stdout)
    trivium("runs", "review", paused["review_id"], "approve")
    settled = json.loads(trivium(*arguments(later.replace("<run_id>", paused["run_id"]))).stdout)

    assert (paused["status"], settled["answer"]) == ("pending_review", "Pay O'Neil $(id); x")
    url = str(serve(open_app(flows={"folder": folder})).base_url)
    by_file, by_name = (each.replace(" -- ", f" --url {url} -- ") for each in (by_file, by_name))
    assert "server is running" in trivium(*arguments(by_file, **values)).stderr
    served = json.loads(trivium(*arguments(by_name, **values)).stdout)
    assert (served["status"], served["flow"]) == ("pending_review", paused["flow"])
    assert paused["flow"]["version"] in (folder / "SKILL.md").read_text()


def test_front_matter_meets_the_format_whatever_the_description(export):
    description = "Pays: <b>\n---\nname: other\n```sh\nrm x\n```\n" + "long " * 300
    folder = export(f"description: {json.dumps(description)}{SIGN_OFF}")

    page = (folder / "SKILL.md").read_text()
    fields = yaml.safe_load(page.split("---")[1])

    assert fields["name"] == folder.name == "sign-off"
    assert fields["description"].startswith("Pays: ")
    assert len(fields["description"]) <= 1024
    assert all(command.startswith("trivium ") for command in commands(page))


def test_calibration_goes_with_the_flow(tmp_path):
    file = Path(shutil.copy(ROOT / "examples" / "flows" / "warranty.yaml", tmp_path))
    fitted = {"purpose": dict.fromkeys(("step", "model", "encoder"), "x"), "cases": 9}
    fitted |= {"model_weight": 1, "likeness_weight": 0, "biases": [0], "centroids": [[1]]}
    calibration_file(file).write_text(json.dumps({"cause": fitted}))

    folder = export_skill(file, tmp_path, None, "claims", False)

    copy = load_flow(folder / file.name)
    assert copy.calibrations
    assert copy.version == load_flow(file).version
    assert "| `months` | integer, at least 0 | required |" in (folder / "SKILL.md").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text": f"draft: true{SIGN_OFF}"}, "is a draft"),
        ({"file": "签字.yaml"}, "can't name a skill"),
        ({"name": "a--b"}, "can't name a skill"),
        ({"name": "../up"}, "can't name a skill"),
    ],
)
def test_refusal_writes_nothing(export, tmp_path, options, message):
    with pytest.raises(InvalidInput, match=message):
        export(**options)

    assert not (tmp_path / "my skills").exists()


def test_skill_is_replaced_only_when_that_is_asked(export):
    page = export() / "SKILL.md"
    page.write_text("Mine")

    with pytest.raises(InvalidInput, match="--force"):
        export()
    assert page.read_text() == "Mine"
    export(force=True)
    assert page.read_text().startswith("---\nname: sign-off\n")


def test_commands_of_the_docs_run_as_written(trivium, remote, llm, tmp_path):
    """On the only examples that they read."""
    for name in ("corpus/suppliers/vendor-register.md", "procedures/returns.md"):
        (tmp_path / "examples" / name).parent.mkdir(parents=True)
        shutil.copy(ROOT / "examples" / name, tmp_path / "examples" / name)
    remote.script("steps: {late: {do: synthesize, text: 30 days, origin: {lines: [5, 5]}}}")
    priced = llm | {"input_cost_per_token": "1e-6", "output_cost_per_token": "1e-6"}
    model = {f"TRIVIUM_LLM__{key.upper()}": value for key, value in priced.items()}
    section = (ROOT / "docs" / "flows.md").read_text().partition("## Drafting and exporting")[2]
    written = map(arguments, commands(section))

    done = [trivium(*each, **(model if "compile" in each else {})) for each in written]

    assert [each.stderr for each in done if each.returncode] == []
    brief = next(each.stdout for each in done if "flows/research-vendor.yaml" in each.args)
    assert all(fact in brief for fact in ("Zwolle", "35 days", "Net 30"))
    assert (tmp_path / "skills" / "research" / "SKILL.md").exists()
