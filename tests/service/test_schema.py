"""Requests generated from the OpenAPI schema, well formed and not."""

import subprocess
import sys
from pathlib import Path

from tests.corpus import FACT

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(
    open_app, serve, llm, remote, tmp_path
):
    remote.script("28 days [1]")
    http = serve(open_app(llm=llm))
    http.post("/query", json={"query": FACT})
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{http.base_url}/openapi.json"),
        *("--checks", ",".join(CHECKS), "--max-examples", "10", "--seed", "1"),
        *("--generation-database", "none", "--no-color"),
    ]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stdout
