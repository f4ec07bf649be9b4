"""Run the README's Python, upload its result to a server, and take the README's picture of that."""

import contextlib
import tempfile
from pathlib import Path
from typing import Any

import halfweave
from tests.browsers import chromium
from tests.servers import serving
from tests.stores import Store
from tests.support import python_sample

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    names: dict[str, Any] = {}
    exec(python_sample("README.md"), names)  # noqa: S102 (the project's own text)
    with serving(Store(Path(folder, "data")), "--no-worker") as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 1100})
        page.goto(server.link)
        page.goto(halfweave.Client(server.address, server.token).upload(names["result"]))
        page.locator("#speedup .point").first.wait_for()
        page.screenshot(path=Path(__file__).with_name("dashboard.png"))
