"""Chromium, with pages that note all that must never happen."""

import re
import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support import unavailable

HOSTILE = "=1+1 <img src=x onerror=alert(1)> <b>& </script>"
_OWN = ("http://127.0.0.1:", "https://localhost:", "file:", "data:", "blob:", "about:")
_POLLED = re.compile(r"/api/v1/campaigns/\w+(\?|$)")
# With a debugger such as Playwright attached, V8 would compile Plotly's outer functions again to get line numbers.
_FLAGS = ["--js-flags=--no-enable-lazy-source-positions"]

expect.set_options(timeout=120_000)


@contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        unavailable("the system package chromium is missing")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=_FLAGS) as browser:
        yield browser


def watched_page(browser, trouble, **options):
    """It has cookies of its own. Set its `refusals` to the number of requests that the test has the server refuse.

    Its `questions` are those that it has asked. They are answered with yes, unless `agrees` is set to False.
    """

    def on_console(message):
        if page.refusals and "the server responded with a status of 4" in message.text:
            page.refusals -= 1
        elif "net::ERR_" in message.text and _POLLED.search(message.location["url"]):
            pass  # the test has stopped the server under a campaign's page, which asks for news as long as it is open
        elif message.type == "error":
            trouble.append(message.text)

    def on_dialog(dialog):
        if dialog.type != "confirm":
            trouble.append(dialog)
            return
        page.questions.append(dialog.message)
        if page.agrees:
            dialog.accept()
        else:
            dialog.dismiss()

    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
    page.refusals, page.questions, page.agrees = 0, [], True
    page.on("console", on_console)
    page.on("pageerror", lambda error: trouble.append(error.stack))
    page.on("dialog", on_dialog)
    page.on("request", lambda request: request.url.startswith(_OWN) or trouble.append(request.url))
    return page


def assert_accessible(page):
    """Checks it dark and as narrow as a phone, then light and wide."""
    wide = page.viewport_size
    for scheme, size in (("dark", {"width": 360, "height": 740}), ("light", wide)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(size)
        while page.evaluate("[...document.querySelectorAll('.drawn')].some((p) => p._fullLayout.width > innerWidth)"):
            page.wait_for_timeout(50)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        violations = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
        serious = [
            (violation["id"], violation["nodes"][0]["html"], violation["nodes"][0]["any"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]
        assert not serious, (page.url, serious)


def press(page, name):
    page.get_by_role("button", name=name).click()


def drop(page, file):
    carried = page.evaluate_handle(
        """([name, bytes]) => {
            const carried = new DataTransfer();
            carried.items.add(new File([new Uint8Array(bytes)], name));
            return carried;
        }""",
        [file.name, list(file.read_bytes())],
    )
    page.locator("h1").dispatch_event("drop", {"dataTransfer": carried})


def downloaded(page, name="Download the kernel"):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value.path().read_bytes()


def click_point(page, id_, plot="speedup"):
    """Clicks with the mouse, where Plotly has drawn that variant."""
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    x, y = page.evaluate(
        """([id, name]) => {
            const points = [...document.querySelectorAll(`#${name} .scatterlayer .point`)];
            const box = points.find((point) => point.__data__.data === id).getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }""",
        [id_, plot],
    )
    page.mouse.move(x, y)
    expect(page.locator(f"#{plot}-readout:not(.quiet)")).to_be_visible()
    page.mouse.click(x, y)
