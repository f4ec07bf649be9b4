"""Searching finds a campaign by what the pages show of it, however that is typed."""

import unicodedata

import pytest
from playwright.sync_api import expect

from tests.app.made_up_campaign import at_work, signed_in
from tests.browsers import assert_accessible
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, serving

ENERGY, PAPER = "Énergie der Straße", "Paper mill 100%"
WITH_HELPER = "double halve(double v) { return v / 2; }\n" + SMALL_KERNEL.replace("scale", "advect").replace(
    "by * x[i]", "halve(by * x[i])"
)


@pytest.fixture(scope="module")
def searched(module_store):
    with serving(module_store, "--no-worker") as server:
        person = server.team("lab", "zoë")
        at_work(server, person.submit(SMALL_CAMPAIGN.replace("small", PAPER)))
        text = SMALL_CAMPAIGN.replace("small", ENERGY).replace('"scale"', '"advect"').replace("scale.cl", "Übung.cl")
        id_ = person.submit(text, {"Übung.cl": WITH_HELPER}, tags="draft")
        assert person.send("PUT", f"/campaigns/{id_}/tags", tags="#Paper, Été")["tags"] == ["paper", "été"]
        yield server, person


@pytest.mark.parametrize(
    ("query", "names"),
    [
        *(({"q": word}, [ENERGY]) for word in ("énergie", "ENERGIE", unicodedata.normalize("NFD", "Énergie"))),
        ({"q": "STRASSE"}, [ENERGY]),
        ({"q": "#paper"}, [ENERGY]),
        ({"q": "paper"}, [ENERGY, PAPER]),
        ({"q": "draft"}, []),
        ({"q": "advect halve"}, [ENERGY]),
        ({"q": "übung.cl@1"}, [ENERGY]),
        ({"q": "pretend"}, [PAPER]),
        ({"q": "ZOË mill"}, [PAPER]),
        ({"q": "%"}, [PAPER]),
        ({"q": "_"}, []),
        ({"tag": "#Paper"}, [ENERGY]),
        ({"tag": unicodedata.normalize("NFD", "ÉTÉ")}, [ENERGY]),
        ({"by": "Zoë"}, [ENERGY, PAPER]),
    ],
    ids=ascii,
)
def test_it_finds(searched, query, names):
    _, person = searched
    assert [campaign["name"] for campaign in person.api.get("/campaigns", params=query).json()] == names


def test_the_search_field_takes_what_the_list_shows(searched, page):
    server, _ = searched
    signed_in(page, server, "zoë", "/")
    for typed in (page.locator("#list a.tag").first.inner_text(), "énergie", "advect"):
        page.get_by_label("Search").fill(typed)
        with page.expect_navigation():
            page.get_by_label("Search").press("Enter")
        expect(page.locator("#list")).to_contain_text(ENERGY)
        expect(page.locator("#list")).not_to_contain_text(PAPER)
    assert_accessible(page)
