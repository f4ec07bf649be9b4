"""The manual, as files in the repository and as pages on a server."""

import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from urllib.parse import urldefrag, urljoin

import pytest
from playwright.sync_api import expect

from tests.browsers import assert_accessible
from tests.servers import browser, serving
from tests.stores import Store
from tests.support import ROOT

PAGES = sorted([ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(Store(tmp_path_factory.mktemp("manual")), "--no-worker") as server:
        yield server


def without_code_blocks(page):
    return re.sub(r"^ *```.*?^ *```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links_in(page):
    prose = re.sub(r"`[^`\n]*`", "code", without_code_blocks(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if not link.startswith("https://")]


def github_anchors(page):
    """GitHub drops punctuation, turns spaces into hyphens, and numbers a heading that repeats."""
    anchors, slugs = set(), []
    for heading in re.findall(r"^#+ (.*)", without_code_blocks(page), re.MULTILINE):
        slug = re.sub(r"[^\w\- ]", "", re.sub(r"\]\(.*?\)", "", heading).lower()).replace(" ", "-")
        anchors.add(f"{slug}-{slugs.count(slug)}" if slug in slugs else slug)
        slugs.append(slug)
    return anchors


class Html(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.ids, self.links = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.ids |= {value for name, value in attrs if name == "id"}
        self.links += [value for name, value in attrs if name in ("href", "src")]


def assert_serves_the_whole_manual(server):
    """Follows every link from the table of contents, as someone who is not signed in."""
    fetched, broken, waiting = {}, [], [("the top bar", "/manual")]
    with browser(server.address) as stranger:
        while waiting:
            origin, link = waiting.pop()
            path, anchor = urldefrag(link)
            if path not in fetched:
                response = stranger.get(path)
                is_page = response.headers.get("content-type", "").startswith("text/html")
                html = Html(response.text if is_page else "")
                fetched[path] = response, html
                links = (urljoin(path, link) for link in html.links)
                waiting += [
                    (path, link) for link in links if not link.startswith(("https://", "data:")) and link != "/"
                ]
            response, html = fetched[path]
            if response.status_code != 200 or (anchor and anchor not in html.ids):
                broken.append((origin, link))
    assert broken == []
    expected = {f"/manual/{page.stem.lower()}" for page in PAGES if page.stem != "index"}
    assert expected <= set(fetched)
    picture, _ = fetched["/manual/dashboard.png"]
    assert picture.headers["content-type"] == "image/png"
    assert picture.content == (ROOT / "docs/dashboard.png").read_bytes()


def test_every_link_in_the_repository_leads_to_a_file_and_a_heading():
    broken = []
    for page in PAGES:
        for link in links_in(page):
            path, anchor = urldefrag(link)
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in github_anchors(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_table_of_contents_lists_every_page():
    contents = ROOT / "docs/index.md"
    assert {(contents.parent / link).resolve() for link in links_in(contents)} == set(PAGES) - {contents}


def test_every_link_on_the_server_leads_to_a_page_and_a_heading(server):
    assert_serves_the_whole_manual(server)


def test_a_link_to_a_source_file_becomes_its_path(server):
    with browser(server.address) as stranger:
        text = " ".join(stranger.get("/manual/tutorial").text.split())
    assert "an example (<code>examples/programs/eigenvalue.py</code>)" in text


@pytest.mark.parametrize("name", ["nothing", "screenshot.py", "pyproject.toml"])
def test_only_pages_and_pictures_are_served(server, name):
    with browser(server.address) as stranger:
        response = stranger.get(f"/manual/{name}")
    assert response.status_code == 404
    assert "The manual has no such page" in response.text


def test_the_top_bar_leads_to_the_manual_and_its_pages_are_accessible(server, page):
    top_bar = page.get_by_role("navigation", name="Main")
    page.goto(f"{server.address}/sign-in")
    top_bar.get_by_role("link", name="Manual").click()
    expect(page.locator("h1")).to_have_text("The Halfweave manual")
    assert_accessible(page)

    page.goto(server.link)
    top_bar.get_by_role("link", name="Manual").click()
    page.get_by_role("link", name="The campaign file").click()
    page.get_by_role("navigation", name="In the manual").get_by_role("link", name="Tuned constants").click()
    expect(page.get_by_role("heading", name="Tuned constants")).to_be_in_viewport()
    expect(page.locator("pre span", has_text='"-DTILE={tile}"')).not_to_have_css(
        "color", page.evaluate("getComputedStyle(document.body).color")
    )
    assert_accessible(page)

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.address}/manual/readme")
    for control in top_bar.locator("a, button").all():
        expect(control).to_be_in_viewport(ratio=1)
    assert page.locator("article img").evaluate("(picture) => picture.naturalWidth") > 0


@pytest.mark.install
def test_a_wheel_from_the_images_context_serves_the_manual(tmp_path):
    context, installed = tmp_path / "context", tmp_path / "installed"
    context.mkdir()
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, context / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, context)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", installed, context], check=True)
    shutil.rmtree(context)
    # The mark shows that the server reads the wheel's pages, and not the checkout's.
    with (installed / "halfweave/CHANGELOG.md").open("a") as changelog:
        changelog.write("\nFrom the wheel.\n")

    with serving(Store(tmp_path / "data"), "--no-worker", env={"PYTHONPATH": os.fspath(installed)}) as server:
        assert_serves_the_whole_manual(server)
        with browser(server.address) as stranger:
            assert "From the wheel." in stranger.get("/manual/changelog").text
