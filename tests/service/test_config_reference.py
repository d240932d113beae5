"""`trivium init` and the manual's reference, which are both written from the settings models."""

import re
from pathlib import Path

import pytest

from service.config import load_config
from service.config.edits import write_routing
from service.config.outline import outline
from service.config.reference import with_reference
from service.config.template import template

PAGE = Path(__file__).parents[2] / "docs/configuration.md"
COMMENTED_OUT = re.compile(r"^#(?=\S)", re.MULTILINE)
TUNED = {"graph_threshold": 0.2, "min_support": 0.3}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "trivium.toml").touch()
    return tmp_path / "trivium.toml"


def load(file, text):
    file.write_text(text)
    return load_config(file)


def test_every_setting_has_a_description():
    described = {f"{t.name}.{s.key}": s.description for t in outline() for s in t.settings}
    assert {"llm.api_base", "routes.global.max_tokens", "server.keys.role"} <= described.keys()
    assert [name for name, text in described.items() if not text] == [], "Add a docstring."


def test_the_reference_is_current():
    page = PAGE.read_text("utf-8")
    assert page == with_reference(page), "Run `make docs`."


def test_the_template_names_every_setting_and_changes_none(file):
    text = template()
    for table in (table for table in outline() if not table.is_repeated):
        assert [
            s.key for s in table.settings if not re.search(rf"[#. ]{s.key}\b|#\[{s.key}", text)
        ] == []
    assert load(file, text).model_dump() == load(file, "").model_dump()


def test_the_template_loads_with_any_one_setting_uncommented_and_with_all(file):
    paragraphs = template().split("\n\n")
    places = [n for n, paragraph in enumerate(paragraphs) if COMMENTED_OUT.search(paragraph)]
    assert len(places) > 50
    for n in places:
        edited = [*paragraphs[:n], COMMENTED_OUT.sub("", paragraphs[n]), *paragraphs[n + 1 :]]
        load(file, "\n\n".join(edited))
    everything = load(file, COMMENTED_OUT.sub("", template()))
    assert everything.routing_for("legal").min_support == 0.6
    assert everything.routing.rules and everything.llm.fallback and everything.server.keys


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_tuned_values_take_the_place_of_their_comments(file, line_end):
    file.write_text(template(), newline=line_end)
    for values in (dict.fromkeys(TUNED, 0.9), TUNED):
        assert write_routing(file, None, values) == []
    expected = template()
    for key, value in TUNED.items():
        expected = re.sub(rf"#{key} = .*", f"{key} = {value}", expected, count=1)
    assert file.read_bytes().decode() == expected.replace("\n", line_end)


def test_a_comment_stays_where_its_setting_is_already_made_or_its_table_is_another(file):
    text = "[routing]\n#min_support = 0.1\nmin_support = 0.5\n[log]\n#graph_threshold = 1\n"
    file.write_text(text)
    write_routing(file, None, TUNED)
    assert {"#min_support = 0.1", "#graph_threshold = 1"} < {*file.read_text().splitlines()}


def test_a_collections_tuned_values_join_the_template(file):
    file.write_text(template())
    write_routing(file, "legal", TUNED)
    assert file.read_text().startswith(template())
    assert load_config(file).routing_for("legal").min_support == 0.3


def test_init_writes_the_template_once_and_never_over_a_config(trivium, tmp_path):
    assert trivium("init").returncode == 0
    assert (tmp_path / "trivium.toml").read_text() == template()
    (tmp_path / "trivium.toml").write_text("# mine")
    again = trivium("init")
    assert again.returncode == 2 and "already exists" in again.stderr
    assert (tmp_path / "trivium.toml").read_text() == "# mine"
