"""A flow as YAML. Every problem is reported with its line."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

import yaml
from pydantic import ValidationError

from core.errors import InvalidInput, TooLarge
from router.contracts.routing import AUTO_ROUTES
from router.flows.checks import Flaw, Place, flaws
from router.flows.format import STEP_KINDS, Definition

MAX_FLOW_BYTES = 256 * 1024
_DEEPEST = 12
_MOST_SHOWN = 10
# As in YAML 1.2. PyYAML's own rules would make `no` false, and `10:30` a number.
_AS_IN_JSON = re.compile(r"true|false|null|-?(?:0|[1-9]\d{0,17})(?:\.\d+)?")


def check_size(size: int, name: str) -> None:
    if size > MAX_FLOW_BYTES:
        raise TooLarge(f"{name} is over {MAX_FLOW_BYTES // 1024} KiB, the limit for a flow.")


def parse_flow(text: str, name: str, routes: Collection[str] = AUTO_ROUTES) -> Definition:
    """`name` is the file's, for messages."""
    check_size(len(text), name)
    lines: dict[Place, int] = {}
    try:
        root = yaml.compose(text, yaml.BaseLoader)
        fields = _plain(root, (), lines, set()) if root else None
    except RecursionError:
        raise InvalidInput(f"{name} is nested too deeply to be a flow.") from None
    except yaml.YAMLError as error:
        raise InvalidInput(_in_yaml(error, text, name)) from error
    if not isinstance(fields, dict):
        raise InvalidInput(f"{name}, line 1: a flow is a mapping with the key `steps`.")
    try:
        flow = Definition.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(_by_line(map(_flaw, error.errors()), lines, name)) from error
    if found := flaws(flow, routes):
        raise InvalidInput(_by_line(found, lines, name))
    return flow


def flow_as_yaml(flow: Definition) -> str:
    fields = _terse(flow.model_dump(mode="json", exclude_defaults=True))
    return str(yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100))


def _terse(value: Any, key: str = "") -> Any:
    """In the short forms that people write, with a step's kind first and its branches last."""
    if isinstance(value, list):
        items = [_terse(item, key) for item in value]
        return items[0] if key == "next" and len(items) == 1 else items
    if not isinstance(value, dict):
        return value
    if key == "when":
        return {name: t["is"] if [*t] == ["is"] else t for name, t in value.items()}
    if key == "next" and [*value] == ["to"]:
        return value["to"]
    order = {"do": -2, "when": -1, "next": 1, "origin": 2}
    is_named = key in ("steps", "inputs", "options")
    names = value if is_named else sorted(value, key=lambda name: order.get(name, 0))
    return {name: _terse(value[name], "" if is_named else name) for name in names}


def _plain(node: Any, place: Place, lines: dict[Place, int], seen: set[int]) -> Any:
    if id(node) in seen or len(place) > _DEEPEST:
        problem = "aliases (*name) aren't supported" if id(node) in seen else "nested too deeply"
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
    seen.add(id(node))
    lines.setdefault(place, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*place, n), lines, seen) for n, item in enumerate(node.value)]
    if isinstance(node, yaml.ScalarNode):
        is_typed = node.style is None and _AS_IN_JSON.fullmatch(node.value or "null")
        return json.loads(node.value or "null") if is_typed else node.value
    fields: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode) or key.value in fields:
            is_name = isinstance(key, yaml.ScalarNode)
            problem = f"{key.value} appears twice" if is_name else "a key must be a name"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        lines[*place, key.value] = key.start_mark.line + 1
        fields[key.value] = _plain(value, (*place, key.value), lines, seen)
    return fields


def _in_yaml(error: Any, text: str, name: str) -> str:
    mark = getattr(error, "problem_mark", None)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    problem = getattr(error, "problem", None) or getattr(error, "reason", error)
    written = text.split("\n")[line : line + 1]
    needs_quotes = re.search(r": +\{\w+\}|: [^{\[\"']*: ", "".join(written))
    hint = " Put quotes around text that starts with { or holds `: `." if needs_quotes else ""
    return f"{name}, line {line + 1}: not valid YAML ({problem}).{hint}"


def _flaw(problem: Any) -> Flaw:
    place, message = tuple(problem["loc"]), problem["msg"].removeprefix("Value error, ")
    if place[:1] == ("steps",):
        place = (*place[:2], *place[3:])  # Pydantic puts the step's kind after its name
    match problem["type"]:
        case "unknown_key":
            return Flaw((*place, problem["ctx"]["key"]), message)
        case "union_tag_invalid" | "union_tag_not_found":
            return Flaw((*place, "do"), f"must be one of {', '.join(STEP_KINDS)}")
        case "string_pattern_mismatch":
            return Flaw(place, "a name is letters, digits and _, and doesn't start with a digit")
        case "dict_type" | "model_type" | "model_attributes_type":
            return Flaw(place, "must be a mapping, with a line `name: …` for each")
        case "list_type":
            return Flaw(place, "must be a list, even of one: [a, b]")
        case "missing":
            return Flaw(place, "is required")
        case "string_type" if isinstance(problem["input"], dict):
            return Flaw(place, "must be text. Put quotes around text that starts with {")
    return Flaw(place, message)


def _by_line(found: Iterable[Flaw], lines: dict[Place, int], name: str) -> str:
    said: dict[tuple[int, str], str] = {}
    for place, message in found:
        known = max(n for n in range(len(place) + 1) if place[:n] in lines)
        path = ".".join(str(part) for part in place[: known + 1] if isinstance(part, str))
        key = lines[place[:known]], ".".join(map(str, place[:known]))
        said.setdefault(key, f"{path}: {message}" if path else message)
    shown = [f"{name}, line {key[0]}: {said[key]}" for key in sorted(said)[:_MOST_SHOWN]]
    if rest := len(said) - len(shown):
        shown.append(f"and {rest} more")
    return "\n".join(shown)
