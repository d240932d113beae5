import re
import tomllib
from pathlib import Path

import pytest

from core.errors import ConfigError, InvalidInput
from service.config import Config, load_config

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load(text="", **environment):
        (tmp_path / "trivium.toml").write_text(text, "utf-8-sig")
        return load_config(tmp_path / "trivium.toml", environment)

    return load


def test_the_environment_overrides_the_file(load):
    config = load(
        '[llm]\nmodel = "openai/a"\ntimeout_s = 5\n[collections.Legal.routing]\nmin_support = 0.7',
        TRIVIUM_LLM__MODEL="openai/b",
        TRIVIUM_LLM__API_KEY="12345",
        TRIVIUM_COLLECTIONS__LEGAL__ROUTING__MIN_SUPPORT="0.9",
        TRIVIUM_SERVER__KEYS='[{"key": "k", "role": "read"}]',
        TRIVIUM_DATA_DIR="elsewhere",
    )
    assert (config.llm.model, config.llm.timeout_s) == ("openai/b", 5)
    assert config.llm.api_key.get_secret_value() == "12345"
    assert config.routing_for("Legal").min_support == 0.9
    assert config.server.keys[0].role == "read"


@pytest.mark.parametrize(
    ("text", "environment", "message"),
    [
        ("[routing]\ngraph_treshold = 1", {}, "routing: .* did you mean 'graph_threshold'"),
        ("[stores]\nqdrant_url = 'a:6333'", {}, "stores.qdrant_url: must start with http://"),
        ("[stores]\nneo4j_url = 'http://a:7474'", {}, "stores.neo4j_url: .*bolt://"),
        ("[stores]\nneo4j_url = 'bolt://me:secret@a'", {}, "keys of their own"),
        ("[stores]\ncatalog_url = 'mysql://a/b'", {}, "postgresql://"),
        ("[stores]\ncatalog_url = 'postgres://me:secret/1@a/b'", {}, "percent-encoded"),
        ("[stores]\ncatalog_url = 'postgres://a/b?sslmod=require'", {}, "did you mean 'sslmode'"),
        ("[stores]\nnamespace = 'a; b'", {}, "stores.namespace"),
        ("routing.rules = [{route = 'graph', pattern = '('}]", {}, "isn't a regular expression"),
        ('routing.rules = [{route = "graph", pattern = "\\bkey"}]', {}, "single quotes"),
        ("[lmm]", {}, "did you mean 'llm'"),
        ("", {"TRIVIUM_LLM__MODLE": "x"}, "did you mean 'model'.*TRIVIUM_LLM__MODLE"),
        ("[budget]\nmax_tokens = 'many'", {}, "budget.max_tokens: .*integer"),
        ("[llm]\ninput_cost_per_token = 1", {}, "output_cost_per_token"),
        ("[llm]\nmodel = builtin", {}, "line 2"),
        ("[[server.keys]]\nkey = ''\nrole = 'admin'", {}, "server.keys.0.key"),
    ],
)
def test_a_bad_setting_is_named(load, text, environment, message):
    with pytest.raises(ConfigError, match=message) as caught:
        load(text, **environment)
    assert "secret" not in str(caught.value)


def test_store_urls_are_taken_as_other_tools_write_them(load):
    stores = load(
        "[stores]\nqdrant_url = 'http://a'",
        TRIVIUM_STORES__CATALOG_URL="postgresql+psycopg2://me:secret@a/b\n",
        TRIVIUM_STORES__QDRANT_URL="",
    ).stores
    assert stores.catalog_url.get_secret_value() == "postgresql://me:secret@a/b"
    assert stores.qdrant_url is None and "secret" not in repr(stores)


def test_a_named_file_must_exist(tmp_path):
    with pytest.raises(InvalidInput, match=r"missing\.toml"):
        load_config(None, {"TRIVIUM_CONFIG": str(tmp_path / "missing.toml")})


def test_every_config_in_the_docs_is_valid():
    pages = "".join(
        page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    )
    blocks = re.findall(r"```toml\n(.*?)```", pages, re.DOTALL)
    assert [Config.model_validate(tomllib.loads(block)) for block in blocks]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"routing": {"rules": [{"route": "grpah"}]}}, "rules.0.route: .*did you mean 'graph'"),
        ({"components": {"verifier": "lm"}}, "components.verifier: .*did you mean 'llm'"),
    ],
)
def test_a_name_that_the_wiring_lacks_stops_the_start(open_app, section, message):
    with pytest.raises(ConfigError, match=message):
        open_app(None, **section).warm_up()
