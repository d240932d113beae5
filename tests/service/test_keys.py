import pytest

from core.errors import ConfigError
from service.config import ServerSettings
from service.http.server import listen
from tests.corpus import FACT

KEYS = [
    {"key": "r", "role": "read"},
    {"key": "w", "role": "write"},
    {"key": "a", "role": "admin"},
    {"key": "legal", "role": "admin", "collections": ["legal"]},
]
QUERY = {"query": FACT, "synthesize": False}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.fixture
def http(open_app, serve):
    return serve(open_app(server={"keys": KEYS}))


def test_every_route_but_health_needs_a_key(http):
    paths = http.get("/openapi.json", headers=bearer("r")).json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    for method, path in [*routes, ("get", "/docs"), ("get", "/openapi.json")]:
        for headers in ({}, bearer("wrong"), {"Authorization": b"Bearer \xe9"}):
            status = http.request(method, path, headers=headers).status_code
            assert status == (200 if path.startswith("/health") else 401), path


def test_each_role_adds_to_the_one_before(http):
    def statuses(key):
        http.headers = bearer(key)
        responses = (
            http.post("/query", json=QUERY),
            http.post("/documents", json={"documents": [{"text": "x"}]}),
            http.delete("/collections/default"),
        )
        return [response.status_code for response in responses]

    assert [statuses(key) for key in "rwa"] == [[200, 403, 403], [200, 200, 403], [200, 200, 200]]


def test_a_narrowed_key_sees_nothing_of_other_collections(http):
    run_id = http.post("/query", json=QUERY, headers=bearer("r")).json()["run_id"]
    http.headers = bearer("legal")
    assert http.post("/query", json=QUERY).status_code == 403
    assert http.get("/documents/ops/outage.md").status_code == 403
    assert http.get("/collections").json() == {"collections": []}
    assert http.get("/runs").json()["total"] == 0
    assert http.get(f"/runs/{run_id}").status_code == 404


def test_with_no_key_it_refuses_to_listen_beyond_loopback():
    with pytest.raises(ConfigError, match=r"server\.keys"):
        listen("0.0.0.0", 0, ServerSettings())


def test_with_no_key_another_sites_page_cannot_upload(app, serve):
    http, files = serve(app), {"files": ("a.txt", "text")}
    origins = ("https://elsewhere.example", str(http.base_url))
    responses = [
        http.post("/documents/upload", files=files, headers={"Origin": o}) for o in origins
    ]
    assert [response.status_code for response in responses] == [403, 200]
