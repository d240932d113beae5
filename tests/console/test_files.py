import re
from pathlib import Path

from tests.calls import bearer, problem

FOLDER = Path(__file__).parents[2] / "service" / "console"
SECTIONS = {"server": {"keys": [{"key": "k", "role": "read"}]}}


def test_every_file_is_served_without_a_key_under_a_strict_policy(api):
    files = [file.relative_to(FOLDER).as_posix() for file in FOLDER.rglob("*.*")]
    assert "main.js" in files
    for path in ["/", *(f"/console/{file}" for file in files)]:
        policy = api.get(path).raise_for_status().headers["content-security-policy"]
        assert policy.startswith("default-src 'none'")
        assert set(re.findall(r"'(.*?)'", policy)) == {"none", "self", "script"}


def test_nothing_outside_the_folder_is_served(api):
    outside = FOLDER.parent / "__init__.py"
    assert outside.is_file()
    for path in (f"%2e%2e/{outside.name}", f"..%2f{outside.name}", outside, "ask", "no.js"):
        problem(api.get(f"/console/{path}"), 404)
    assert "NUL" in problem(api.get("/console/%00"), 422)


def test_a_browser_checks_its_copy_of_a_file_before_using_it(api):
    first = api.get("/console/main.js").headers
    assert first["cache-control"] == "no-cache"
    assert api.get("/console/main.js", headers={"If-None-Match": first["etag"]}).status_code == 304


def test_the_api_docs_stay_outside_the_policy(api):
    docs = api.get("/docs", headers=bearer("k"))
    assert "swagger" in docs.text
    assert "content-security-policy" not in docs.headers
