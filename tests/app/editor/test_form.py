"""The editor's form offers all that the engine's registries hold."""

import re

import pytest

from halfweave.app.editor.form import render_form
from halfweave.campaign.strategies import STRATEGIES
from halfweave.core.formats import FORMATS
from halfweave.measure.metrics import METRICS
from tests.servers import SMALL_CAMPAIGN


def form_with_a_new_entry(monkeypatch, registry):
    monkeypatch.setitem(registry, "newcomer", None)
    return render_form(SMALL_CAMPAIGN, {}, [])


@pytest.mark.parametrize(("label", "registry"), [("Metric", METRICS), ("Strategy", STRATEGIES)])
def test_a_menu_offers_its_whole_registry(monkeypatch, label, registry):
    form = form_with_a_new_entry(monkeypatch, registry)
    menu = form.partition(f"{label} <select")[2].partition("</select>")[0]
    assert sorted(re.findall(r">([^<]*)</option>", menu)) == sorted(registry)


def test_the_form_names_every_format(monkeypatch):
    form = form_with_a_new_entry(monkeypatch, FORMATS)
    named = form.partition("The formats to choose from are ")[2].partition(".</p>")[0]
    assert named.split(", ") == list(FORMATS)
