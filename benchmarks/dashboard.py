"""A campaign with 10,000 simulated variants is drawn, and answers each action, within 2 s."""

import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Page

from halfweave.export.archive import write_archive
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results
from tests.browsers import chromium
from tests.servers import serving
from tests.stores import Store

from .common import Figures
from .simulated import Simulation

VARIANTS = 10_000
_TIMES = 5
_TARGET = 2.0  # seconds
_SETTLING_SECONDS = 15
# It waits inside the page: asking again and again from outside would take a core from the server.
_UNTIL_PAINTED = """async () => {{
    while (!({})) await new Promise((done) => setTimeout(done, 10));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}}"""


def _actions(page: Page, address: str, newer: str, older: str) -> dict[str, tuple[Callable[[], Any], str]]:
    """Gives each action with what has to be true once the page has answered."""

    def open_(id_: str) -> None:
        page.goto(f"{address}/{id_}", wait_until="commit")

    def zoom() -> None:
        box = page.locator("#speedup").bounding_box()
        assert box is not None
        page.mouse.move(box["x"] + 300, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 600, box["y"] + 250, steps=2)
        page.mouse.up()

    is_drawn = "document.querySelector('#speedup .point') && document.querySelector('#variant h2')"
    in_address = "location.hash.includes('{}=')".format
    is_shown = "location.hash.includes(document.querySelector('#variant h2 code').textContent)"
    return {
        "opening it in a browser with an empty cache": (lambda: open_(newer), is_drawn),
        "opening one that the server has not drawn ahead": (lambda: open_(older), is_drawn),
        "opening it": (lambda: open_(newer), is_drawn),
        "moving the budget": (lambda: page.get_by_label("Budget slider").fill("-6"), in_address("budget")),
        "zooming": (zoom, in_address("zoom")),
        "listing all": (lambda: page.get_by_label("Which variants").select_option("all"), in_address("show")),
        "sorting them": (lambda: page.get_by_role("button", name="Speedup (95%").click(), in_address("sort")),
        "choosing a variant": (lambda: page.locator("#table tbody button").nth(3).click(), is_shown),
    }


def _uploaded(server: Any, archive: Path) -> str:
    return str(server.api.post("/archives", files={"file": archive.read_bytes()}).raise_for_status().json()["id"])


def run() -> Figures:
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulation = Simulation(folder)
        archive = folder / "results.zip"
        setup = simulation.setup
        measured = [simulation.measured(variant).measurement for variant in simulation.variants(VARIANTS)]
        results = Results(setup.summary, setup.device, measured, "time")
        write_archive(archive, CampaignRecord(results, lambda _: simulation.export, "campaign.toml", simulation.files))
        env = {"HALFWEAVE_LOG_LEVEL": "WARNING"}
        store = Store(folder / "data")
        with serving(store, "--no-worker", env=env) as server:
            ids = [_uploaded(server, archive) for _ in range(2 * _TIMES)]
        # This server has seen none of them before. It draws the five newest by itself.
        with serving(store, "--no-worker", env=env) as server, chromium() as browser:
            time.sleep(_SETTLING_SECONDS)
            for newer, older in zip(ids[_TIMES:], ids[:_TIMES], strict=True):
                page = browser.new_page(viewport={"width": 1280, "height": 1000})
                page.goto(server.link)
                time.sleep(1)  # for the browser to finish starting
                for action, (act, condition) in _actions(page, f"{server.address}/campaigns", newer, older).items():
                    started = time.perf_counter()
                    act()
                    page.evaluate(_UNTIL_PAINTED.format(condition))
                    times[action].append(time.perf_counter() - started)
                assert f"out of {VARIANTS:,} measured" in page.locator("#listed").inner_text()
                page.close()
    for action, taken in times.items():
        yield f"{action}: median {statistics.median(taken):.2f} s, at most {max(taken):.2f} s", max(taken) < _TARGET
