import json
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from core.errors import InvalidInput, TooLarge
from router.flows.charts import chart_of, mermaid
from router.flows.files import flow_as_yaml, parse_flow
from router.flows.format import json_schema
from router.flows.library import Flow, Library, load_flow
from router.flows.templates import filled, read_from
from service.wiring.components import ROUTES

ROOT = Path(__file__).parents[3]
FILES = list(Library(ROOT / "examples" / "flows").files().values())
READ = "steps:\n  a: {do: retrieve, next: b}\n"


def refusal(text):
    with pytest.raises(InvalidInput) as caught:
        parse_flow(dedent(text), "f.yaml")
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            READ + "  c: {do: classify}\n  b: {do: classify}",
            "line 3: steps.c: no branch leads here",
        ),
        (
            READ + "  b:\n    do: synthesize\n    next: chek\n  check: {do: verify}",
            "line 5: steps.b.next: unknown step 'chek'; did you mean 'check'?",
        ),
        (READ + "  b:\n    do: synthesize\n    next: a", "line 5: steps.b.next: the loop "),
        (
            READ + "  b: {do: synthesize, next: [{to: a, when: {supported: false}}, end]}",
            "has no bound",
        ),
        (
            READ + "  b: {do: synthesize, next: [{to: a, max_times: 99}, end]}",
            "less than or equal to 10",
        ),
        (
            READ + "  b: {do: synthesize, next: [{to: end, when: {supported: true}}]}",
            "the last branch",
        ),
        (READ + "  b: {do: synthesize, next: [end, abstain]}", "always taken"),
        (
            READ
            + "  b:\n    do: rule\n    next:\n    - to: end\n      when: {suport: 1}\n    - end",
            "line 7: steps.b.next.when.suport: unknown variable 'suport'; did you mean 'support'?",
        ),
        (
            READ + "  b: {do: rule, next: [{to: end, when: {support: high}}, end]}",
            "must be a number",
        ),
        (
            READ + "  b: {do: rule, next: [{to: end, when: {route: graf}}, end]}",
            "did you mean 'graph'",
        ),
        (
            READ + "  b: {do: rule, next: [{to: end, when: {route: {gt: graph}}}, end]}",
            "numbers or dates",
        ),
        (
            READ + "  b: {do: rule, next: [{to: end, when: {support: {gt: {input: x}}}}, end]}",
            "unknown input 'x'",
        ),
        (
            READ + "  b: {do: rule, next: [{to: end, when: 'support > 1'}, end]}",
            "line 3: steps.b.next.when",
        ),
        (
            READ + "  b:\n    do: synthesize\n    stile: list",
            "line 5: steps.b.stile: unknown key 'stile'; did you mean 'style'?",
        ),
        (READ + "  b:\n    do: script", "line 4: steps.b.do: must be one of rule, classify"),
        (READ + "  b: {do: synthesize, lead: '{amount}'}", "unknown variable 'amount'"),
        (
            READ + "  b:\n    do: synthesize\n    text: {question}",
            "line 5: steps.b.text: must be text. Put quotes",
        ),
        (READ + "  b:\n    do: synthesize\n    text: {question} here", "line 5: not valid YAML"),
        (READ + "  b: {do: verify}", "no synthesize step before it"),
        (
            "steps: {a: {do: fan_out, next: b}, b: {do: merge, next: c}, "
            "c: {do: synthesize, next: d}, d: {do: review, back: b}}",
            "don't outlast d",
        ),
        (READ + "  b: {do: rule, next: [{to: end, when: {confidence: {gte: 80}}}, end]}", "as 0.8"),
        (READ + "  b: {do: synthesize, text: '{{question}}'}", "single braces"),
        (READ + "  b: {do: decide, options: [pay, refuse]}", "options: must be a mapping"),
        (READ + "  b: {do: merge}", "no fan_out step before it"),
        (READ + "  b: {do: fan_out, next: [{to: a, max_times: 2}, end]}", "dispatched once"),
        (
            READ + "  b: {do: synthesize, next: c}\n  c: {do: review, back: z}",
            "line 4: steps.c.back: unknown step",
        ),
        (
            READ + "  b: {do: classify}\n  b: {do: classify}",
            "line 4: not valid YAML (b appears twice)",
        ),
        ("steps:\n  a: &x {do: classify}\n  b: *x", "aliases"),
        ("steps:\n\ta: {do: classify}", "line 2: not valid YAML"),
        ("steps:\n  end: {do: classify}", "how a flow ends"),
        (
            "inputs: {support: {}}\nsteps: {a: {do: rule}}",
            "line 1: inputs.support: support is a flow's own",
        ),
        (
            "inputs: {n: {type: number, default: x}}\nsteps: {a: {do: rule}}",
            "its default: must be a number",
        ),
        ("format: 2\nsteps: {a: {do: rule}}", "line 1: format"),
        ("", "a mapping with the key `steps`"),
        ("steps: \x07", "line 1: not valid YAML"),
        ("[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_flow_is_refused_by_its_line(text, said):
    assert said in refusal(text)


def test_a_python_tag_builds_nothing():
    flow = parse_flow("description: !!python/name:os.system x\nsteps: {a: {do: rule}}", "f")
    assert flow.description == "x"


def test_words_that_old_yaml_takes_for_booleans_and_times_stay_words():
    flow = parse_flow(READ + "  b: {do: decide, options: {yes: on, no: 10:30, 1: 007}}", "f")
    assert flow.steps["b"].options == {"yes": "on", "no": "10:30", "1": "007"}
    assert parse_flow(flow_as_yaml(flow), "f") == flow


def test_a_huge_file_is_refused_unread(tmp_path):
    (tmp_path / "f.yaml").write_text("#" * 300_000)
    with pytest.raises(TooLarge, match="256 KiB"):
        load_flow(tmp_path / "f.yaml")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_shipped_flow_fits_the_published_schema_and_survives_rewriting(file, tmp_path):
    published = json.loads((ROOT / "docs" / "flow.schema.json").read_text())
    assert published == json_schema(ROUTES), "Run `make docs`."
    jsonschema.validate(yaml.safe_load(file.read_text()), published)
    flow = load_flow(file)
    assert parse_flow(flow_as_yaml(flow.definition), "f") == flow.definition
    assert Flow.model_validate(flow.stored).version == flow.version
    from_windows = tmp_path / file.name
    from_windows.write_text(f"# A comment\n{file.read_text()}", "utf-16", newline="\r\n")
    assert load_flow(from_windows).definition == flow.definition


def test_a_label_cannot_break_out_of_its_drawing():
    text = """steps: {a: {do: rule, next: [{to: abstain, when: {question: 'x"|<b>'}}, end]}}"""
    drawing = mermaid(chart_of(Flow(name="f", definition=parse_flow(text, "f"))))
    assert '    s0 -->|"question = x#34;#124;#60;b#62;"| s2' in drawing.splitlines()


def test_a_value_is_not_read_as_a_template_or_a_citation():
    assert filled("{a} and {b}", {"a": "{b} [1]", "b": 2.0}) == "{b} (1) and 2"


def test_inputs_are_read_from_a_questions_wording():
    assert read_from("compare  A.B with C?", "Compare {x} with {y}.") == {"x": "A.B", "y": "C"}
    assert read_from("Compare A", "Compare {x} with {y}.") is None
    assert read_from("介绍一下滇池公司。", "介绍一下{x}") == {"x": "滇池公司"}


_NAMES = st.sampled_from(["a", "b", "c", "end"])
_BOUNDED = st.fixed_dictionaries(
    {"to": _NAMES, "when": st.just({"related": True})}, optional={"max_times": st.integers(1, 3)}
)
_STEP = st.builds(
    lambda a, b: {"do": "rule", "next": [*a, b]}, st.lists(_BOUNDED, max_size=2), _NAMES
)


@given(st.fixed_dictionaries(dict.fromkeys("abc", _STEP)))
def test_every_walk_through_a_flow_that_loads_ends(steps):
    try:
        flow = parse_flow(json.dumps({"steps": steps}), "f")
    except InvalidInput:
        return

    def longest(name, taken):
        assert len(taken) <= 3 * (1 + 6 * 3), "a walk has outrun every bound"
        for place, branch in enumerate(flow.steps[name].branches if name != "end" else []):
            if taken.count((name, place)) < (branch.max_times or 99):
                return longest(branch.to, [*taken, (name, place)])
        return name

    assert longest(flow.first, []) == "end"
