"""A long discussion comes a page at a time."""

import pytest
from playwright.sync_api import expect

from tests.servers import problem, serving

pytestmark = pytest.mark.slow

TEXTS = [f"comment {number}" for number in range(130)]


@pytest.fixture(scope="module")
def discussed(module_store):
    with serving(module_store, "--no-worker") as server:
        id_ = server.submit()
        for text in TEXTS:
            server.send("POST", f"/campaigns/{id_}/comments", text=text)
        yield server, id_


def test_following_the_links_gives_each_comment_once(discussed):
    server, id_ = discussed
    for query, sizes in (("", [100, 30]), ("?limit=65", [65, 65]), ("?limit=1000", [130])):
        pages, address = [], f"/campaigns/{id_}/comments{query}"
        while address:
            answer = server.api.get(address)
            pages.append([comment["text"] for comment in answer.json()])
            address = answer.links.get("next", {}).get("url")
        assert (list(map(len, pages)), [text for page in pages for text in page]) == (sizes, TEXTS)
    assert "limit" in problem(server.api.get(f"/campaigns/{id_}/comments?limit=1001"), 422)


def test_the_page_shows_the_newest_and_leads_to_the_others(discussed, page):
    server, id_ = discussed
    page.goto(server.link)
    page.goto(f"{server.address}/campaigns/{id_}")
    shown = page.locator(".comment p")
    expect(shown).to_have_text(TEXTS[-20:])
    page.get_by_role("link", name="Older comments (110)").click()
    expect(shown).to_have_text(TEXTS[-40:-20])
    page.goto(f"{server.address}/campaigns/{id_}?comments=99")
    expect(shown).to_have_text(TEXTS[:10])
    page.get_by_role("link", name="Newer comments (120)").click()
    expect(shown).to_have_text(TEXTS[10:30])
