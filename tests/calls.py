"""Reading what the HTTP API sends back."""

import json

from tests.corpus import FACT


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["detail"]


def events(http, **fields):
    response = http.post("/query", json={"query": FACT, "stream": True} | fields)
    assert response.headers["content-type"].startswith("text/event-stream")
    blocks = [block.split("\n") for block in response.text.strip().split("\n\n")]
    return [(b[0].removeprefix("event: "), json.loads(b[1].removeprefix("data: "))) for b in blocks]


def codes(body):
    return {warning["code"] for warning in body["warnings"]}
