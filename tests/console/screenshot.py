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
from tests.console.browsing import DESKTOP, ask, chromium, panel

ROOT = Path(__file__).parents[2]
QUESTION = "What is the credit limit of the dealer that reported the split canopy zip?"


def photograph(url):
    with chromium() as browser:
        page = browser.new_page(viewport=DESKTOP, device_scale_factor=2)
        for _ in range(2):  # the first answer also warms the model up
            page.goto(url)
            ask(page, QUESTION)
            expect(panel(page, "Bill")).to_be_visible()
        page.get_by_role("textbox", name="Question").blur()
        return page.screenshot(full_page=True)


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
