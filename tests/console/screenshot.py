"""Remakes docs/console.png with the built-in model: `python -m tests.console.screenshot`."""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from eval.suites.format import load_suite
from service.app.application import open_application
from service.config import Config
from service.http.server import Server, listen
from tests.console.browsing import DESKTOP, ask, chromium, turn

ROOT = Path(__file__).parents[2]
CONVERSATION = {
    "Who is the contact at Ginnel Bikes?": "Thomasin Varley",
    "Which town is that shop in?": "Leeds",
}


def photograph(url):
    with chromium() as browser:
        page = browser.new_page(viewport=DESKTOP, device_scale_factor=2)
        page.goto(url)
        for question, answer in CONVERSATION.items():
            ask(page, question)
            expect(turn(page, question).locator(".workings")).to_be_visible(timeout=180_000)
            expect(turn(page, question).locator(".answer")).to_contain_text(answer)
        expect(page.get_by_text("2 questions")).to_be_visible()
        page.evaluate("scrollTo(0, 0)")
        # The question's box stays at the window's foot, so the window must hold every turn.
        last = page.locator(".workings").last.bounding_box()
        page.set_viewport_size(DESKTOP | {"height": round(last["y"]) + 130})
        page.get_by_role("textbox", name="Question").blur()
        return page.screenshot()


def main():
    config = Config()
    with (
        tempfile.TemporaryDirectory() as folder,
        open_application(config, Path(folder)) as app,
        listen("127.0.0.1", 0, config.server) as listener,
        Server(app, listener) as server,
    ):
        app.indexer.add("default", load_suite(ROOT / "examples").documents)
        app.warm_up()
        picture = Image.open(io.BytesIO(photograph(server.url))).convert("RGB")
    reduced = picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    reduced.save(ROOT / "docs" / "console.png", optimize=True)


if __name__ == "__main__":
    main()
