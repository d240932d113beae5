"""Chromium, and a page that remembers whatever went wrong in it."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

DESKTOP = {"width": 1200, "height": 800}
PHONE = {"width": 360, "height": 740}
HOSTILE = '<img src=x onerror="alert(1)"><b>bold</b>'

expect.set_options(timeout=30_000)  # only a failing test waits for this


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        raise RuntimeError("There is no `chromium` on PATH. Run .ci/install-browser.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program) as browser,
    ):
        yield browser


class Faults:
    """Uncaught exceptions, alerts, and the console's errors, which include policy violations."""

    def __init__(self, page):
        self._found, self._expected_statuses = [], set()
        page.on("pageerror", lambda error: self._found.append(f"uncaught: {error}"))
        page.on("dialog", self._dismiss)
        page.on("console", self._hear)

    def expect_status(self, status):
        """Chromium logs every refused request as an error."""
        self._expected_statuses.add(str(status))

    def taken(self):
        """Those since the last call. What was expected no longer is."""
        found, self._found, self._expected_statuses = self._found, [], set()
        return found

    def _dismiss(self, dialog):
        self._found.append(f"alert: {dialog.message}")
        dialog.dismiss()

    def _hear(self, message):
        refusal = re.match(r"Failed to load resource: .* status of (\d+)", message.text)
        is_expected = refusal and refusal[1] in self._expected_statuses
        if message.type == "error" and not is_expected:
            self._found.append(message.text)


def open_screen(page, collection, screen):
    page.goto(f"/#/{collection}/{screen}")
    expect(page).to_have_title(re.compile(f"· {re.escape(collection)} ·"))


def ask(page, question):
    box = page.get_by_role("textbox", name="Question")
    box.fill(question)
    box.press("Enter")


def turn(page, question):
    return page.get_by_role("article", name=question, exact=True)


def unfold(scope):
    """Waits for the answer, and opens its route and its bill."""
    workings = scope.locator(".workings")
    if workings.get_attribute("open") is None:
        workings.locator("> summary").click()


def choose(page, label, option):
    """A route or a flow, for the next question."""
    page.get_by_role("button", name=re.compile("^Options"), expanded=False).click()
    page.get_by_role("combobox", name=label).select_option(option)


def link(scope, name):
    return scope.get_by_role("link", name=name, exact=True)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def panel(page, title):
    return page.get_by_role("region", name=title, exact=True)


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab doesn't reach {target}")


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def drop(page, *paths):
    """As the operating system does it, so that a folder arrives as one. It lands on the margin."""
    expect(button(page, "Choose a folder")).to_be_visible()
    at = {"x": 4, "y": 400}
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **at})
