"""What the API's page offers works as it stands."""

import os
import subprocess

import pytest
from playwright.sync_api import expect

from tests.app.fake_worker import FakeWorker
from tests.browsers import assert_accessible
from tests.servers import TOKEN, serving

EXAMPLE = ("example.toml", "example.cl")


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store, "--no-worker") as server:
        yield server


def opened(page, server, operation):
    page.goto(f"{server.address}/docs")
    block = page.locator(".opblock", has=page.get_by_text(operation, exact=True))
    block.get_by_text(operation, exact=True).click()
    expect(block.get_by_role("button", name="Execute")).to_be_visible()
    return block


def executed(page, block):
    with page.expect_response("**/api/v1/**") as answer:
        block.get_by_role("button", name="Execute").click()
    assert answer.value.status == 201, answer.value.text()
    return answer.value.json()


def test_every_json_body_has_an_example(server):
    document = server.api.get(f"{server.address}/openapi.json").json()
    bodies = {
        f"{method} {path}": body
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        if "/work/" not in path
        and (body := operation.get("requestBody", {}).get("content", {}).get("application/json"))
    }
    assert len(bodies) > 10
    for route, body in bodies.items():
        if "example" not in body:
            schema = document["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
            assert set(schema.get("required", ())) <= schema["examples"][0].keys() <= schema["properties"].keys(), route


def test_the_example_reaches_a_worker_from_the_command_the_form_and_the_json(server, page, tmp_path):
    page.goto(server.link)
    page.goto(f"{server.address}/docs")
    for name in EXAMPLE:
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        download.value.save_as(tmp_path / name)
    environment = {"PATH": os.environ["PATH"], "HALFWEAVE_TOKEN": TOKEN}
    command = page.locator("#example-command").inner_text()
    subprocess.run(["sh", "-c", command], cwd=tmp_path, env=environment, check=True, capture_output=True)
    (first,) = server.get("/campaigns")

    block = opened(page, server, "Create Campaign")
    for field, name in zip(("campaign", "files"), EXAMPLE, strict=True):
        block.get_by_label(field, exact=True).set_input_files(tmp_path / name)
    second = executed(page, block)
    expect(block.locator(".live-responses-table")).to_contain_text(second["id"])
    assert_accessible(page)
    block = opened(page, server, "Create Campaign")
    block.get_by_label("Request content type").select_option("application/json")
    expect(block.locator("textarea")).to_contain_text("example.cl")
    third = executed(page, block)

    campaigns = (first, second, third)
    assert [(campaign["tags"], campaign["progress"]["space"]) for campaign in campaigns] == [([], 8)] * 3
    taken = {FakeWorker(server, f"worker {number}").claim() for number in range(3)}
    assert taken == {campaign["id"] for campaign in campaigns}


def test_a_forms_optional_fields_are_left_out(server, page, tmp_path):
    (tmp_path / "mine.cl").write_bytes(server.api.get(f"{server.address}/static/frontend/example.cl").content)
    page.goto(server.link)
    block = opened(page, server, "Store Kernel")
    block.get_by_label("files", exact=True).set_input_files(tmp_path / "mine.cl")
    stored = executed(page, block)
    assert (stored["name"], stored["sources"], stored["options"]) == ("mine", ["mine.cl"], [])
    assert "expires_at" in executed(page, opened(page, server, "Create Token"))
