"""Sign-in against a real OpenID provider."""

import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey
from joserfc.util import json_b64encode

from core.errors import ConfigError
from service.app.doctor import _check_provider
from service.http.auth import provider as provider_module
from tests.calls import bearer, problem
from tests.corpus import FACT
from tests.servers.provider import OidcProvider

pytestmark = pytest.mark.servers

HOME = "https://trivium.test"
PEOPLE = {"ana": ["staff"], "ben": ["staff"], "hal": ["staff", "ops"], "eve": ["visitors"]}
GROUPS = [
    {"name": "staff", "role": "read", "filter": {"exclude": {"folders": ["people"]}}},
    {"name": "ops", "role": "write", "filter": {"folders": ["ops/", "people/"]}},
]
OWN_PAGE = {"Origin": HOME}


class Proxy(httpx.HTTPTransport):
    """Stands at the public URL, and hands every request to one server on loopback."""

    def __init__(self, server):
        super().__init__()
        self.server = server

    def handle_request(self, request):
        assert request.url.host == "trivium.test"
        inside = self.server.base_url.copy_with(raw_path=request.url.raw_path)
        passed = httpx.Request(
            request.method, inside, headers=request.headers, content=request.read()
        )
        return super().handle_request(passed)


@pytest.fixture(scope="module")
def provider():
    with OidcProvider(HOME, PEOPLE) as program:
        yield program


@pytest.fixture
def start(open_app, serve, provider):
    def start(groups=GROUPS, oidc=None, **sections):
        oidc = provider.settings | {"groups": groups} | (oidc or {})
        server = {"oidc": oidc, "keys": [{"key": "k", "role": "admin"}]}
        return serve(open_app(server=server, **sections))

    return start


@pytest.fixture
def browser(cleanup):
    return lambda server: cleanup.enter_context(
        httpx.Client(base_url=HOME, transport=Proxy(server), headers={"User-Agent": "Mozilla/5.0"})
    )


@pytest.fixture
def signed_in(browser, provider):
    def signed_in(server, name):
        client = browser(server)
        back = provider.approve(client.get("/auth/login").headers["location"], name)
        assert client.get(back).status_code == 303
        client.headers.update(OWN_PAGE)
        return client

    return signed_in


def signed(provider, key=None, alg="RS256", **changes):
    claims = {"iss": provider.url, "aud": HOME, "sub": "ana", "exp": time.time() + 60}
    claims = {k: v for k, v in (claims | {"groups": ["staff"]} | changes).items() if v is not None}
    return jwt.encode({"alg": alg, "kid": provider.key.kid}, claims, key or provider.key)


def test_a_session_works_on_any_replica_until_sign_out(start, browser, provider, stores_on):
    stores = stores_on("postgres")
    first, second = start(stores=stores), start(stores=stores, documents=None)
    client = browser(first)
    refusal = client.get("/key")
    assert "Sign in" in problem(refusal, 401) and "Bearer" not in refusal.text
    begun = client.get(refusal.json()["sign_in_url"], params={"next": "/#/runs"})
    sent = dict(parse_qsl(urlsplit(begun.headers["location"]).query))
    assert sent["code_challenge_method"] == "S256" and sent["state"] and sent["nonce"]

    client._transport.server = second
    landed = client.get(provider.approve(begun.headers["location"], "ana"))
    assert landed.headers["location"] == f"{HOME}/#/runs"
    cookie = landed.headers.get_list("set-cookie")[0]
    assert all(word in cookie for word in ("__Host-", "HttpOnly", "Secure", "SameSite=lax"))
    client._transport.server = first
    own = client.get("/key").json()
    assert (own["name"], own["role"], own["is_person"]) == ("ana@example.com", "read", True)
    assert client.get("/docs").status_code == client.get("/openapi.json").status_code == 200

    stolen = {"Cookie": cookie.partition(";")[0]}
    assert second.get("/key", headers=stolen).status_code == 200
    onward = client.post("/auth/logout", headers=OWN_PAGE).json()["redirect"]
    assert httpx.get(onward, trust_env=False).status_code == 200
    assert onward.startswith(f"{provider.url}/session/end?id_token_hint=")
    problem(second.get("/key", headers=stolen), 401)


def test_other_sites_pages_cannot_use_a_session(start, signed_in):
    client = signed_in(start(), "hal")
    del client.headers["origin"]
    forged = [{}, {"Origin": "null"}, {"Origin": "https://wiki.trivium.test"}]
    for headers in [*forged, {"Sec-Fetch-Site": "same-site"}]:
        for call in ("DELETE /documents/ops/outage.md", "POST /auth/logout"):
            assert "own pages" in problem(client.request(*call.split(), headers=headers), 403)
    own = {"Origin": "null", "Sec-Fetch-Site": "same-origin"}
    assert client.delete("/documents/ops/outage.md", headers=own).status_code == 200
    problem(client.get("/key", headers=bearer("wrong")), 401)


def test_a_sign_in_counts_only_in_its_own_browser_and_once(start, browser, provider):
    server = start()
    client, other = browser(server), browser(server)
    begun = client.get("/auth/login", params={"next": "@elsewhere.test"})
    attempt = {"Cookie": begun.headers["set-cookie"].partition(";")[0]}
    back = provider.approve(begun.headers["location"], "ana")
    assert "another browser" in other.get(back).text
    assert client.get(back).headers["location"] == f"{HOME}/"
    assert "confirm who you are" in other.get(back, headers=attempt).text

    for swapped in ("nonce", "code_challenge"):
        url = httpx.URL(other.get("/auth/login").headers["location"])
        changed = url.copy_set_param(swapped, create_s256_code_challenge("x" * 50))
        assert other.get(provider.approve(str(changed), "ana")).status_code == 401, swapped
    refused = other.get(provider.approve(other.get("/auth/login").headers["location"], "eve"))
    assert refused.status_code == 403 and "eve@example.com, but none of your groups" in refused.text
    problem(other.get("/key"), 401)


def test_a_session_expires(start, signed_in, monkeypatch):
    client, later = signed_in(start(), "ana"), time.time() + 8 * 3600
    cookie = {"Cookie": "; ".join(f"{k}={v}" for k, v in client.cookies.items())}
    assert client.get("/key", headers=cookie).status_code == 200
    monkeypatch.setattr(time, "time", lambda: later)
    problem(client.get("/key", headers=cookie), 401)


def test_each_person_has_their_own_documents_history_and_limit(start, signed_in, provider):
    server = start([GROUPS[0] | {"requests_per_minute": 6}, GROUPS[1]])
    ana, ben, hal = (signed_in(server, name) for name in ("ana", "ben", "hal"))
    asked = {"query": "Where was Ingrid Solheim born?", "conversation_id": "same"}
    assert "Tromsø" not in ana.post("/query", json=asked).text
    assert hal.post("/query", json=asked).json()["answer"].startswith("Tromsø")
    totals = [each.get("/conversations").json()["total"] for each in (ana, ben, hal)]
    assert totals == [1, 0, 1]
    by_token = server.get("/conversations/same", headers=bearer(signed(provider)))
    assert [turn["status"] for turn in by_token.json()["turns"]] == ["abstained"]
    statuses = [ana.get("/key").status_code for _ in range(4)]
    assert statuses == [200, 200, 200, 429] and ben.get("/key").status_code == 200


def test_an_mcp_client_finds_the_provider_and_calls_with_its_token(start, provider):
    server = start()
    call = {"name": "ask", "arguments": {"query": FACT}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    accept = {"Accept": "application/json, text/event-stream"}
    challenge = server.post("/mcp", json=message, headers=accept).headers["www-authenticate"]
    described = server.get(challenge.split('"')[1].removeprefix(HOME)).json()
    assert (described["resource"], described["authorization_servers"]) == (
        f"{HOME}/mcp",
        [provider.url],
    )

    common = {
        "client_id": "agent",
        "redirect_uri": f"{HOME}/agent",
        "resource": described["resource"],
    }
    asked = common | {
        "response_type": "code",
        "scope": " ".join(described["scopes_supported"]),
        "code_challenge": create_s256_code_challenge("v" * 50),
        "code_challenge_method": "S256",
    }
    code = httpx.URL(provider.approve(f"/auth?{urlencode(asked)}", "ana")).params["code"]
    grant = {"grant_type": "authorization_code", "code": code, "code_verifier": "v" * 50}
    tokens = httpx.post(f"{provider.url}/token", data=common | grant, trust_env=False).json()
    reply = server.post("/mcp", json=message, headers=accept | bearer(tokens["access_token"]))
    assert reply.json()["result"]["structuredContent"]["answer"].startswith("28 days")
    assert "aud" in problem(server.get("/key", headers=bearer(tokens["id_token"])), 401)


def test_a_token_must_be_the_providers_for_this_server_and_current(start, provider):
    server, good = start(), signed(provider)
    assert server.get("/key", headers=bearer(good)).status_code == 200
    public = OctKey.import_key(provider.key.as_der(private=False).hex())
    bad = [
        signed(provider, iss=f"{provider.url}/other"),
        signed(provider, aud="https://other.test"),
        signed(provider, aud="trivium"),
        signed(provider, exp=time.time() - 120),
        signed(provider, nbf=time.time() + 120),
        *(signed(provider, **{claim: None}) for claim in ("iss", "aud", "exp", "sub")),
        signed(provider, RSAKey.generate_key(2048)),
        signed(provider, public, "HS256"),
        f"{json_b64encode({'alg': 'none'}).decode()}.{good.split('.')[1]}.",
        *("a.b.c", "..", "W10.W10.W10", "MQ.e30.e30"),
    ]
    for token in bad:
        problem(server.get("/key", headers=bearer(token)), 401)
    for groups in (None, [], ["Staff"], {"staff": True}, "staffing"):
        problem(server.get("/key", headers=bearer(signed(provider, groups=groups))), 403)


def test_signing_keys_rotate_and_api_keys_outlast_the_provider(start, provider, monkeypatch):
    monkeypatch.setattr(provider_module, "_FETCHES_APART_S", 0)
    server, fresh, old = start(), start(documents=None), bearer(signed(provider))
    assert server.get("/key", headers=old).status_code == 200
    with provider.killed():
        provider.new_key()
        monkeypatch.setattr(provider_module, "_KEYS_FRESH_S", 0)
        assert server.get("/key", headers=old).status_code == 200
        assert "provider" in problem(fresh.get("/key", headers=old), 503)
        assert fresh.get("/auth/login").status_code == 503
        assert fresh.get("/key", headers=bearer("k")).status_code == 200
        monkeypatch.setattr(provider_module, "_KEYS_FRESH_S", 300)
    assert server.get("/key", headers=bearer(signed(provider))).status_code == 200
    problem(server.get("/key", headers=old), 401)


def test_a_mistyped_issuer_is_named(start, provider, caplog):
    mistyped = f"{provider.url}/"
    assert start(oidc={"issuer": mistyped}, documents=None).get("/auth/login").status_code == 503
    assert f"calls itself '{provider.url}'" in caplog.text
    with pytest.raises(ConfigError, match="calls itself"):
        _check_provider(mistyped)
