"""What a person's groups add up to. Signing in is tested in tests/servers/test_sign_in.py."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from service.app.callers import rank
from service.app.people import Identity, Person
from service.config.oidc import OidcSettings
from service.http.auth.provider import Provider
from tests.calls import bearer, problem
from tests.corpus import DOCUMENTS, FACT

OIDC = {"issuer": "http://127.0.0.1:9", "public_url": "http://localhost", "client_id": "trivium"}
ROLES, COLLECTIONS, IDS = ["read", "write", "admin"], ["a", "b", "c"], ["x/1", "y/1", "z/1"]
FILTERS = [None, {"folders": ["x"]}, {"folders": ["y"]}, {"exclude": {"folders": ["x"]}}]
GROUPS = [
    {"name": "*", "role": "read", "collections": ["default"], "daily_tokens": 1500}
    | {"filter": {"exclude": {"folders": ["people/"]}}},
    {"name": "ops", "role": "write", "collections": ["default"], "filter": {"folders": ["ops"]}},
    {"name": "hr", "role": "admin", "collections": ["hr"]},
]

groups = st.fixed_dictionaries(
    {
        "name": st.just("*"),
        "role": st.sampled_from(ROLES),
        "collections": st.sampled_from([None, ["a"], ["b"], ["a", "b"]]),
        "filter": st.sampled_from(FILTERS),
    }
)


@given(st.lists(groups, min_size=1, max_size=4))
def test_a_person_may_do_just_what_some_one_group_may(entries):
    settings = OidcSettings(**OIDC, groups=entries)
    person = Person(Identity(id="p", name="p", groups=[]), settings)

    def is_granted(role, collection, id_):
        return any(
            rank(group.role) >= rank(role)
            and collection in (group.collections or [collection])
            and (not group.filter or group.filter.admits(id_, {}))
            for group in settings.groups
        )

    def reaches(scope, collection, id_):
        return scope.includes(collection) and scope.narrowed().admits(id_, {})

    for role, collection, id_ in product(ROLES, COLLECTIONS, IDS):
        acting = person.acting_as(role, collection)
        is_reached = bool(acting and reaches(acting.access, collection, id_))
        assert is_reached == is_granted(role, collection, id_)
        # A handler that requires nothing, or less than it uses, still gets no more than is granted.
        for caller in filter(None, (person, acting)):
            if reaches(caller.access, collection, id_):
                assert is_granted(caller.role, collection, id_)
            for scope in caller.access.scopes:
                if scope.sees_others_runs and reaches(scope, collection, id_):
                    assert is_granted("admin", collection, id_)


@pytest.fixture
def http(open_app, serve, monkeypatch):
    """A token here is a name and its groups, and the provider is never reached."""

    async def bearer_of(self, token):
        name, groups, _ = token.split(".")
        return Identity.of({"iss": "i", "sub": name, "groups": groups.split(",")}, "groups")

    monkeypatch.setattr(Provider, "bearer_of", bearer_of)
    app = open_app(server={"oidc": OIDC | {"groups": GROUPS}})
    app.indexer.add("hr", DOCUMENTS[2:4])
    return serve(app)


def test_each_role_holds_only_in_its_own_groups_collections_and_filter(http):
    http.headers = bearer("hal.ops,hr.")
    counts = {c["name"]: c["documents"] for c in http.get("/collections").json()["collections"]}
    assert counts == {"default": 7, "hr": 2}
    roles = [http.get(f"/key?collection={name}").json()["role"] for name in counts]
    assert roles == ["write", "admin"]
    problem(http.get("/documents/people/solheim.md"), 404)
    assert http.get("/documents/people/solheim.md?collection=hr").status_code == 200
    assert http.get("/documents/policies/leave.md").status_code == 200
    problem(http.delete("/documents/policies/leave.md"), 404)
    assert "admin role in 'default'" in problem(http.delete("/collections/default"), 403)
    problem(http.get("/metrics"), 403)
    assert http.get("/evals?collection=hr").status_code == 200
    body = {"documents": [{"id": "ops/new.md", "text": "New."}]}
    job = http.post("/documents?background=true", json=body).json()["id"]
    assert [each["id"] for each in http.get("/jobs").json()["jobs"]] == [job]

    asked = ({"query": FACT, "synthesize": False, "collection": name} for name in counts)
    runs = [http.post("/query", json=each).json()["run_id"] for each in asked]
    http.post("/query", json={"query": FACT, "synthesize": False}, headers=bearer("ana.."))
    assert {run["run_id"] for run in http.get("/runs").json()["runs"]} == {*runs}
    assert all("28 days" in http.get(f"/runs/{id_}").text for id_ in runs)
    given = [http.post(f"/runs/{id_}/feedback", json={"verdict": "rejected"}) for id_ in runs]
    assert [each.json()["feedback"]["trusted"] for each in given] == [False, True]


def test_a_daily_limit_is_each_persons_own_and_no_other_group_lifts_it(http):
    def ask(token):
        return http.post("/query", json={"query": FACT}, headers=bearer(token))

    replies = (ask("hal.ops.") for _ in range(30))
    assert "Your account has spent" in problem(next(r for r in replies if not r.is_success), 429)
    assert ask("ana..").json()["status"] == "answered"


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("groups", {"groups": "staff"}),
        ("realm_access.roles", {"realm_access": {"roles": ["staff", 7]}}),
        ("https://example.com/groups", {"https://example.com/groups": ["staff"]}),
    ],
)
def test_groups_are_read_as_providers_send_them(claim, claims):
    assert Identity.of({"iss": "i", "sub": "s"} | claims, claim).groups == ["staff"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"groups": GROUPS}, "also needs issuer"),
        (OIDC, "also needs groups"),
        (OIDC | {"issuer": "http://login.example.com"}, "https://"),
        (OIDC | {"public_url": "https://example.com/trivium"}, "no path"),
        (OIDC | {"groups": [GROUPS[1] | {"filter": {"exclude": {}}}]}, "no conditions"),
    ],
)
def test_sign_in_that_is_half_set_up_or_unsafe_is_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        OidcSettings(**settings)


def test_a_folder_that_is_excluded_in_vain_is_named_at_start(open_app, serve, caplog):
    key = {"key": "k", "role": "read", "filter": {"exclude": {"folders": ["ops", "cases"]}}}
    serve(open_app(server={"keys": [key]}))
    assert "'cases/'" in caplog.text and "'ops/'" not in caplog.text
