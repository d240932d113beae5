import re
import tomllib

import pytest

from core.errors import ConfigError
from service.config import load_config
from service.config.keys import sha256_of
from service.config.server import ServerSettings
from service.http.server import listen
from service.wiring.watch import ConfigWatch
from tests.calls import bearer, problem
from tests.corpus import FACT, OFF_TOPIC
from tests.eval.made_up import mixed
from tests.processes import eventually

KEYS = [
    {"key": "r", "role": "read"},
    {"key_sha256": sha256_of("w").upper(), "role": "write"},
    {"key_env": "ADMIN_KEY", "role": "admin"},
    {"key": "legal", "role": "admin", "collections": ["legal"]},
]
QUERY = {"query": FACT, "synthesize": False}
CHAT = {"model": "default", "messages": [{"role": "user", "content": FACT}]}
EVAL_PARTS = [f"/{{id}}/{p}" for p in ("questions", "records", "report", "report.html", "tuning")]

# Every route in the schema: the role that it needs, and a call on the default collection.
CALLS = {
    "POST /query": ("r", {"json": QUERY}),
    "GET /documents": ("r", {}),
    "GET /documents/{id}": ("r", {}),
    "GET /origins": ("r", {"params": {"path": "ops"}}),
    "GET /jobs": ("r", {"params": {"collection": "default"}}),
    "GET /jobs/{id}": ("r", {}),
    "GET /runs": ("r", {"params": {"collection": "default"}}),
    "GET /runs/{id}": ("r", {}),
    "GET /runs/stats": ("r", {"params": {"collection": "default"}}),
    "GET /conversations": ("r", {"params": {"collection": "default"}}),
    "GET /conversations/{id}": ("r", {}),
    "GET /flows": ("r", {}),
    "GET /flows/schema.json": ("r", {}),
    "GET /flows/{name}": ("r", {}),
    "GET /v1/models": ("r", {}),
    "GET /v1/models/{name}": ("r", {}),
    "POST /v1/chat/completions": ("r", {"json": CHAT}),
    "POST /verify": ("r", {"json": {"query": "a", "answer": "b", "passages": ["b"]}}),
    "POST /tune": ("r", {"json": {"records": [r.model_dump(mode="json") for r in mixed(2)]}}),
    "GET /thresholds": ("r", {}),
    "GET /key": ("r", {}),
    "GET /entities": ("r", {}),
    "GET /entities/{id}": ("r", {}),
    "GET /paths": ("r", {"params": {"start": "Kestrel", "end": "Bergen"}}),
    "GET /communities": ("r", {}),
    "GET /communities/{id}": ("r", {}),
    "GET /graph": ("r", {}),
    "GET /collections": ("r", {}),
    "GET /metrics": ("r", {}),
    "POST /documents": ("w", {"json": {"documents": [{"text": "x"}]}}),
    "POST /documents/upload": ("w", {"files": {"files": ("a.txt", "x")}}),
    "POST /runs/{id}/feedback": ("r", {"json": {"verdict": "rejected"}}),
    "GET /reviews": ("w", {"params": {"collection": "default"}}),
    "POST /reviews/{id}": ("w", {"json": {"decision": "edit", "answer": "28 days"}}),
    "POST /jobs/{id}/cancel": ("w", {}),
    "GET /sources": ("w", {"params": {"collection": "default"}}),
    "POST /sources/{name}/sync": ("w", {}),
    "DELETE /documents/{id}": ("w", {}),
    "POST /enrich/estimate": ("a", {"json": {}}),
    "POST /enrich": ("a", {"json": {"max_tokens": 0}}),
    "GET /gaps": ("a", {}),
    "DELETE /gaps/{id}": ("a", {}),
    "POST /evals": ("a", {"json": {"questions": [{"question": FACT}], "answers": False}}),
    "POST /evals/upload": (
        "a",
        {"files": {"file": ("q.csv", "question\nWhy?")}, "data": {"answers": False}},
    ),
    **{f"GET /evals{part}": ("a", {}) for part in ("", "/{id}", *EVAL_PARTS)},
    "POST /evals/{id}/cancel": ("a", {}),
    "DELETE /evals/{id}": ("a", {}),
    "POST /thresholds": ("a", {"json": {"thresholds": {"min_support": 0.4}}}),
    "DELETE /collections/{name}": ("a", {}),
}
NAMES = {"collections": "default", "v1": "default", "flows": "research", "sources": "share"}
LISTS = {"GET /collections", "GET /v1/models", "GET /key"}
OPEN = {"GET /health", "GET /health/live"}


@pytest.fixture
def app(open_app, monkeypatch, llm, tmp_path):
    monkeypatch.setenv("ADMIN_KEY", "a\n")
    sources = {"share": {"url": str(tmp_path / "unmounted")}}
    app = open_app(server={"keys": KEYS}, llm=llm, sources=sources)
    app.config_watch = ConfigWatch(tmp_path / "trivium.toml", app.config)
    return app


@pytest.fixture
def call(http):
    as_writer = {"headers": bearer("w")}
    job = http.post("/documents?background=true", json={"documents": []}, **as_writer).json()
    run = http.post("/query", json=QUERY, headers=bearer("r")).json()
    paused = http.post("/query", json={"query": FACT, "flow": "reviewed"}, **as_writer).json()
    http.post("/query", json={"query": OFF_TOPIC, "conversation_id": "c"}, headers=bearer("r"))
    asked = {"questions": [{"question": FACT, "answers": "28"}], "routes": ["auto"]}
    place = http.post("/evals", json=asked, headers=bearer("a")).headers["location"]
    eventually(lambda: http.get(place, headers=bearer("a")).json()["status"] == "done")
    ids = {
        "conversations": "c",
        "gaps": http.get("/gaps", headers=bearer("a")).json()["gaps"][0]["id"],
        "evals": place.rpartition("/")[2],
        "reviews": paused["review_id"],
        "entities": "Kestrel",
        "communities": http.get("/communities", headers=bearer("r")).json()["communities"][0]["id"],
        "documents": "ops/outage.md",
        "jobs": job["id"],
        "runs": run["run_id"],
    }

    def call(route, key):
        method, path = route.split()
        path = path.format(id=ids.get(path.split("/")[1]), name=NAMES.get(path.split("/")[1]))
        return http.request(method, path, headers=bearer(key), **CALLS[route][1])

    return call


def routes_of(http):
    paths = http.get("/openapi.json", headers=bearer("r")).json()["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


def test_every_route_but_health_needs_a_key(http):
    unlisted = {
        "POST /mcp",
        "GET /docs",
        "GET /openapi.json",
        "GET /health/../runs",
        "OPTIONS /query",
    }
    for route in routes_of(http) | unlisted:
        for headers in ({}, bearer(sha256_of("w")), {"Authorization": b"Bearer \xe9"}):
            status = http.request(*route.split(), headers=headers).status_code
            assert status == (200 if route in OPEN else 401), route


def test_a_browser_with_no_key_gets_a_docs_page_that_asks_for_one(http):
    browser = {"Accept": "text/html", "User-Agent": "Mozilla/5.0"}
    page = http.get("/docs", headers=browser)
    files = re.findall(r'(?:src|href)="(.+?)"', page.text)
    assert page.status_code == 401 and {http.get(each).status_code for each in files} == {200}
    assert "Bearer" not in problem(http.get("/openapi.json", headers=browser), 401)


def test_every_route_needs_its_role(http, call):
    assert routes_of(http) == {*CALLS, *OPEN}, "Say in CALLS what the new route needs."
    for route, (needed, _) in CALLS.items():
        for weaker in "rwa".partition(needed)[0]:
            assert "role" in problem(call(route, weaker), 403), route
        assert call(route, needed).is_success, route


def test_no_route_crosses_into_another_collection(http, call):
    of_no_collection = [each for each in CALLS if "/flows" in each or "/verify" in each]
    for route in (each for each in CALLS if each not in (*LISTS, *of_no_collection)):
        is_by_id = route.split()[1].startswith(("/jobs/{", "/runs/{", "/reviews/{", "/evals/{"))
        assert call(route, "legal").status_code == (404 if is_by_id else 403), route
    assert call("GET /collections", "legal").json() == {"collections": []}
    own = {"name": "#4", "role": "admin", "collections": ["legal"], "has_filter": False}
    own |= {"has_daily_limit": False, "is_person": False}
    assert call("GET /key", "legal").json() == own
    for path in ("/runs", "/jobs", "/reviews"):
        assert http.get(path, headers=bearer("legal")).json()["total"] == 0


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("", "exactly one of"),
        ('key = "hunter2"\nkey_env = "A"', "exactly one of"),
        ('key = "hunter2 x"', "no spaces"),
        ('key_sha256 = "hunter2"', "64 hexadecimal"),
        (f'key_sha256 = "{sha256_of("")}"', "empty key"),
        ('key = "hunter2"\ndaily_tokens = 5', "needs a name"),
        ('key = "hunter2"\nfilter = {}', "no conditions"),
        ('key = "hunter2"\nfilter = {team = "a"}', "unknown key 'team'"),
    ],
)
def test_a_bad_key_entry_is_refused_without_being_shown(tmp_path, entry, cause):
    (tmp_path / "t.toml").write_text(f'[[server.keys]]\nrole = "read"\n{entry}')
    with pytest.raises(ConfigError, match=cause) as caught:
        load_config(tmp_path / "t.toml")
    assert "hunter2" not in str(caught.value)


def test_a_server_whose_keys_variable_is_unset_does_not_start(open_app, serve):
    with pytest.raises(ConfigError, match="unset or empty"):
        serve(open_app(None, server={"keys": [{"key_env": "NO_SUCH", "role": "read"}]}))


def test_a_new_key_opens_a_server_that_has_only_its_hash(trivium, open_app, serve):
    made = trivium("keys", "new", "mara", "--collection", "default")
    secret = made.stderr.split()[-1]
    assert secret not in made.stdout
    http = serve(open_app(**tomllib.loads(made.stdout)))
    assert http.post("/query", json=QUERY, headers=bearer(secret)).status_code == 200


def test_with_no_key_it_refuses_to_listen_beyond_loopback():
    with pytest.raises(ConfigError, match=r"server\.keys"):
        listen("0.0.0.0", 0, ServerSettings())


def test_with_no_key_only_this_machines_names_and_pages_get_in(open_app, serve):
    http = serve(open_app(server={"allowed_hosts": ["Search.test"]}))
    for host in ("localhost:1", "LOCALHOST", "[::1]:80", "a.localhost", "search.test:8000"):
        assert http.get("/runs", headers={"Host": host}).status_code == 200, host
    for host in ("a.test", "localhost.a.test", "127.0.0.1.a.test", "a.test@localhost", "[", ""):
        assert "allowed_hosts" in problem(http.get("/runs", headers={"Host": host}), 403)
    assert http.get("/runs", headers={"Origin": str(http.base_url)}).status_code == 200
    for origin in ("https://a.test", "null", "http://127.0.0.1:1", "http://["):
        files, headers = {"files": ("a.txt", "text")}, {"Origin": origin}
        problem(http.post("/documents/upload", files=files, headers=headers), 403)


def test_cors_is_off_but_for_the_configured_sites(http, open_app, serve):
    def allowed(client, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        replies = client.options("/query", headers=headers), client.get("/runs", headers=headers)
        return [reply.headers.get("access-control-allow-origin") for reply in replies]

    assert allowed(http, "https://a.test") == [None, None]
    http = serve(open_app(None, server={"keys": KEYS, "cors_origins": ["https://A.test/"]}))
    assert allowed(http, "https://a.test") == ["https://a.test"] * 2
    assert allowed(http, "https://b.test") == [None, None]
    with pytest.raises(ValueError, match="needs keys"):
        ServerSettings(cors_origins=["*"])
