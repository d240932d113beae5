import tomllib

import pytest
from playwright.sync_api import expect

from service.config import Config
from service.wiring.watch import ConfigWatch
from tests import played as plays
from tests.console.browsing import PHONE, button, drop, fits_its_width, link, open_screen, panel
from tests.corpus import FACT
from tests.eval import made_up
from tests.remote_model import Reply

pytestmark = pytest.mark.browser
SECTIONS = {"routing": {"graph_threshold": 1.01}}


def write_report(folder, records):
    folder.mkdir(parents=True)
    (folder / "records.jsonl").write_text("".join(f"{r.model_dump_json()}\n" for r in records))
    return folder


def copied(page, name):
    button(page, f"Copy {name}").click()
    expect(page.get_by_text(f"Copied {name}.")).to_be_visible()
    return page.evaluate("navigator.clipboard.readText()")


def test_moving_a_threshold_moves_the_figures_and_the_toml_holds_it(page, tmp_path):
    open_screen(page, "v1.0", "eval")
    report = write_report(tmp_path / "report", made_up.mixed())
    write_report(report / "earlier" / "1", [])
    drop(page, report)
    figures = panel(page, "Figures")
    button(page, "Back to yours").click()
    expect(figures).to_contain_text("Accuracy50.0%no changeTokens100")
    expect(button(page, "Apply these thresholds")).to_be_disabled()
    slider = page.get_by_role("slider", name="graph_threshold")
    slider.press("Home")
    expect(figures).to_contain_text("Accuracy100.0%+50.0 pointsTokens300+200Latency300 ms")
    slider.click()  # half way along
    expect(figures).to_contain_text("Accuracy100.0%+50.0 pointsTokens200")

    page.get_by_text("As TOML").click()
    config = Config.model_validate(tomllib.loads(copied(page, "the TOML")))
    assert config.routing_for("v1.0").graph_threshold == 0.5
    button(page, "Use the best").click()
    expect(slider).to_have_attribute("aria-valuetext", "0.45")
    expect(page.get_by_text("Tuning gains.")).to_be_visible()
    page.set_viewport_size(PHONE)
    assert fits_its_width(page)


def test_an_uploaded_eval_is_run_tuned_and_applied_with_one_button(page, open_app, serve, tmp_path):
    page.faults.expect_status(409)
    app, file = open_app(), tmp_path / "trivium.toml"
    app.config_watch = ConfigWatch(file, app.config)
    http = serve(app)
    page.goto(f"{http.base_url}/#/default/eval")
    (questions := tmp_path / "mine.csv").write_text(f"question,answers\n{FACT},28 days\n")
    drop(page, questions)
    expect(button(page, "Remove")).to_be_visible()
    button(page, "Run the eval").click()
    expect(panel(page, "Each route, as it ran")).to_contain_text("vector100.0%")
    with page.expect_download() as saved:
        button(page, "Download the questions").click()
    assert FACT in saved.value.path().read_text()

    def in_force():
        return http.get("/thresholds").json()["current"]["graph_threshold"]

    before = in_force()
    page.get_by_role("slider", name="graph_threshold").press("End")
    file.write_text("[routing")
    button(page, "Apply these thresholds").click()
    expect(page.get_by_role("alert")).to_contain_text("config file has an error")
    file.write_text("")
    button(page, "Apply these thresholds").click()
    expect(page.get_by_text("yours: never")).to_be_visible()
    assert in_force() > 1
    button(page, "Undo").click()
    expect(page.get_by_text("yours: never")).to_be_hidden()
    assert in_force() == before
    page.goto("about:blank")


def test_an_eval_from_feedback_shows_its_progress_and_can_be_cancelled(
    page, visit, api, collection, played
):
    played.script(plays.reply)
    run = api.post("/query", json={"query": FACT, "collection": collection}).json()["run_id"]
    api.post(f"/runs/{run}/feedback", json={"verdict": "approved"}).raise_for_status()
    visit("eval")
    button(page, "Run the eval").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose a file")
    page.get_by_label("Collect answers").select_option("writers")
    played.script("28 days [1]", Reply(hangs=True))
    button(page, "Run the eval").click()
    expect(panel(page, "Eval")).to_contain_text("Asked 1 of 4 queries")
    button(page, "Cancel").click()
    expect(panel(page, "Each route, as it ran")).to_contain_text("100.0%")
    link(page, "All evals").click()
    expect(panel(page, "Evals")).to_contain_text("cancelled")
    panel(page, "Evals").get_by_role("link").click()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("No evals yet")).to_be_visible()


def test_what_the_records_dont_cover_is_said_rather_than_guessed(page, tmp_path):
    records = [record for record in made_up.mixed(4) if record.route != "long_context"]
    open_screen(page, "few", "eval")
    drop(page, write_report(tmp_path / "report", records) / "records.jsonl")
    expect(panel(page, "No best is named")).to_contain_text("at least 30")
    page.get_by_role("slider", name="min_support").press("End")
    expect(panel(page, "Figures")).to_contain_text("a route that the eval didn't run")


def test_the_wrong_file_is_refused_with_the_cause(page, tmp_path):
    page.faults.expect_status(422)
    open_screen(page, "wrong", "eval")
    for name, text, cause in (
        ("report.html", "<p>", "There is no records.jsonl there"),
        ("records.jsonl", "{}\n{", "records.jsonl, line 2"),
        ("corpus.jsonl", '{"text": "a"}', "Number 1 of the records has no suite"),
    ):
        (tmp_path / name).write_text(text)
        page.locator("input[name=records]").set_input_files(tmp_path / name)
        expect(page.get_by_role("alert")).to_contain_text(cause)
