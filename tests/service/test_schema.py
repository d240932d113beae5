"""Requests generated from the OpenAPI schema, well formed and not."""

import pytest
import schemathesis
from hypothesis import settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def served(open_app, serve, llm, remote):
    remote.script("28 days [1]")
    http = serve(open_app(llm=llm))
    return schemathesis.openapi.from_url(f"{http.base_url}/openapi.json")


schema = schemathesis.pytest.from_fixture("served")


@schema.parametrize()
@settings(max_examples=25)
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(case):
    case.call_and_validate(checks=CHECKS)
