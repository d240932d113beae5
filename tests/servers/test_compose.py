import os
import re
import shutil
import subprocess

import pytest
import yaml

from service.config import load_config
from tests.servers.programs import INSTALLED

pytestmark = pytest.mark.servers

SECRETS = ("TRIVIUM_API_KEY", "POSTGRES_PASSWORD", "QDRANT_API_KEY", "NEO4J_PASSWORD")


def compose_config(names):
    alone = shutil.which("docker-compose", path=f"{INSTALLED}/compose/bin:{os.environ['PATH']}")
    program = [alone] if alone else ["docker", "compose"]
    return subprocess.run(
        [*program, "--file", INSTALLED.parent / "compose.yaml", "--env-file", os.devnull, "config"],
        env={"PATH": os.environ["PATH"]} | {name: f"{name}-value" for name in names},
        text=True,
        capture_output=True,
    )


def test_the_file_is_valid_pinned_and_configures_all_three_stores():
    result = compose_config(SECRETS)
    assert result.returncode == 0, result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    assert all(service["healthcheck"]["test"] for service in services.values())
    stores = load_config(None, services.pop("trivium")["environment"]).stores
    assert [*stores.kinds.values()] == ["PostgreSQL", "Qdrant", "Neo4j"]
    assert all(re.search(r":v?\d+\.\d+", service["image"]) for service in services.values())


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = compose_config(set(SECRETS) - {missing})
    assert result.returncode != 0 and missing in result.stderr
