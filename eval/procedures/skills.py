"""A flow as a folder in the Agent Skills format, https://agentskills.io/specification."""

import re
from pathlib import Path

import jinja2
import yaml

from core.errors import InvalidInput
from core.text.files import read_bytes, replace_file
from core.text.terms import fold
from eval.procedures.drafts import run_command
from router.contracts.routing import AUTO_ROUTES
from router.flows.library import Flow, calibration_file, load_flow
from router.flows.values import Input, as_text

_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_LONGEST_NAME, _LONGEST_DESCRIPTION = 64, 1024
_NEEDS = "Needs the trivium command, and Trivium's data folder or a running Trivium server."


def export_skill(
    file: Path,
    parent: Path,
    name: str | None,
    collection: str,
    force: bool,
    routes: tuple[str, ...] = AUTO_ROUTES,
) -> Path:
    """Returns the skill's folder, which the format wants named as the skill is."""
    flow = load_flow(file, routes=routes)
    if flow.definition.draft:
        raise InvalidInput(
            f"{file} is a draft, and a skill would run it. Read it, and delete its line "
            "`draft: true` first."
        )
    folder = parent / _skill_name(name, flow)
    copy = folder / f"{flow.name}.yaml"
    if not force and (folder.is_file() or any(folder.glob("*"))):
        raise InvalidInput(f"{folder} exists. Give another --out or --name, or use --force.")
    replace_file(copy, read_bytes(file))
    if calibration_file(file).exists():
        replace_file(calibration_file(copy), read_bytes(calibration_file(file)))
    else:
        calibration_file(copy).unlink(missing_ok=True)  # an earlier export's
    replace_file(folder / "SKILL.md", _instructions(flow, folder.name, collection).encode())
    return folder


def _skill_name(given: str | None, flow: Flow) -> str:
    name = "-".join(re.findall(r"[^\W_]+", fold(flow.name))) if given is None else given
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise InvalidInput(
            f"{name[:80]!r} can't name a skill. Give --name up to {_LONGEST_NAME} of a-z and 0-9, "
            "with single hyphens between them."
        )
    return name


def _instructions(flow: Flow, name: str, collection: str) -> str:
    own = flow.definition
    required = {n: f"<{n}>" for n, declared in own.inputs.items() if declared.default is None}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("eval.procedures"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    templates.filters |= {"inline": _inline, "values": _values, "text": as_text}
    by_file, by_name = (
        run_command(written, "<question>", collection, required, "--json")
        for written in (f"<this folder>/{flow.name}.yaml", flow.name)
    )
    return templates.get_template("SKILL.md").render(
        front_matter=_front_matter(flow, name, collection),
        flow=flow,
        by_file=by_file,
        by_name=by_name,
        choices=own.every_choice,
        can_pause=own.can_pause,
    )


def _front_matter(flow: Flow, name: str, collection: str) -> str:
    when = f"Use it when a request calls for that, from the Trivium collection {collection}."
    what = " ".join(flow.definition.description.split()) or f"Answers by the flow {flow.name}."
    room = _LONGEST_DESCRIPTION - len(when) - 2
    description = f"{what[:room]}{'…' * (len(what) > room)} {when}"
    # Some loaders end the front matter at any `---`, or put the description between XML tags.
    plain = re.sub("-{3,}", "--", description).translate(str.maketrans("<>", "‹›"))
    fields = {"name": name, "description": plain, "compatibility": _NEEDS}
    metadata = {"metadata": {"flow-version": flow.version.version}}
    return str(yaml.safe_dump(fields | metadata, sort_keys=False, allow_unicode=True, width=10_000))


def _inline(text: str) -> str:
    """On one line, and with nothing that Markdown would take for a mark or the end of a cell."""
    return re.sub(r"[\\`*|<\[]|^[#>~+-]", r"\\\g<0>", " ".join(text.split()))


def _values(declared: Input) -> str:
    if declared.options:
        return f"one of: {', '.join(declared.options)}"
    limits = {"at least": declared.minimum, "at most": declared.maximum}
    kind = {"boolean": "true or false", "date": "date, as 2026-01-31"}.get(declared.type)
    bounds = (f"{words} {as_text(limit)}" for words, limit in limits.items() if limit is not None)
    return ", ".join([kind or declared.type, *bounds])
