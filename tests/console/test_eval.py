import tomllib

import pytest
from playwright.sync_api import expect

from eval.suites.format import load_suite
from service.config import Config
from service.wiring.watch import ConfigWatch
from tests.console.browsing import PHONE, button, drop, fits_its_width, open_screen, panel
from tests.eval import made_up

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
    expect(figures).to_contain_text("Accuracy50.0%no changeTokens100")
    slider = page.get_by_role("slider", name="graph_threshold")
    expect(slider).to_be_focused()
    page.keyboard.press("Home")
    expect(figures).to_contain_text("Accuracy100.0%+50.0 pointsTokens300+200Latency300 ms")
    slider.click()  # half way along
    expect(figures).to_contain_text("Accuracy100.0%+50.0 pointsTokens200")

    config = Config.model_validate(tomllib.loads(copied(page, "the TOML")))
    assert config.routing_for("v1.0").graph_threshold == 0.5
    button(page, "Use the best").click()
    expect(slider).to_have_attribute("aria-valuetext", "0.35")
    expect(page.get_by_text("Tuning gains.")).to_be_visible()
    page.set_viewport_size(PHONE)
    assert fits_its_width(page)


def test_pasted_thresholds_become_yours_and_a_bad_paste_is_named(
    page, open_app, serve, llm, tmp_path
):
    app, file = open_app(None, llm=llm), tmp_path / "trivium.toml"
    app.config_watch = ConfigWatch(file, app.config)
    page.goto(f"{serve(app).base_url}/#/notes/eval")
    drop(page, write_report(tmp_path / "report", made_up.mixed(4)))
    page.get_by_role("slider", name="graph_threshold").press("End")
    toml = panel(page, "Keep them").locator("pre").text_content()
    button(page, "Check the server").click()
    expect(page.get_by_role("alert")).to_contain_text("hasn't taken these thresholds")
    file.write_text("[routing]\ngraph_threshold = 0.62\n")
    button(page, "Check the server").click()
    expect(page.get_by_role("alert")).to_contain_text("it has graph_threshold = 0.62")
    expect(panel(page, "Keep them").locator("pre")).to_have_text(toml)
    file.write_text(toml * 2)
    button(page, "Check the server").click()
    expect(page.get_by_role("alert")).to_contain_text("isn't valid TOML")
    file.write_text(toml)
    button(page, "Check the server").click()
    expect(page.get_by_text("yours: never")).to_be_visible()
    expect(page.get_by_text("The server has these thresholds.")).to_be_visible()
    page.goto("about:blank")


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
        ("corpus.jsonl", '{"text": "a"}', "records.0.suite"),
    ):
        (tmp_path / name).write_text(text)
        page.locator("input[multiple]").set_input_files(tmp_path / name)
        expect(page.get_by_role("alert")).to_contain_text(cause)


def test_the_guides_questions_make_a_suite(page, tmp_path):
    open_screen(page, "notes", "eval")
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / "a.txt").write_text("The warranty is seven years.")
    (tmp_path / "questions.csv").write_text(copied(page, "the questions"))
    cases = load_suite(tmp_path).cases
    assert [case.type for case in cases] == ["single_hop", "multi_hop", "unanswerable"]
    assert cases[0].answers == ["seven years", "7 years"]
    assert "trivium eval my-suite --collection notes" in copied(page, "the eval command")
