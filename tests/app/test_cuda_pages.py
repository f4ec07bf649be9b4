"""From pasted CUDA to the pages of its results on the emulator, in Chromium."""

import re

from playwright.sync_api import expect

from halfweave.export.archive import write_archive
from tests.browsers import assert_accessible, downloaded, press
from tests.report import made_up
from tests.servers import serving
from tests.stores import Store

KERNEL = """__constant__ float gain;

__global__ void blend(const float *x, float *y) {
    extern __shared__ float tile[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = x[i];
    y[i] = gain * tile[threadIdx.x];
}
"""


def test_from_pasted_cuda_to_its_smallest_variant_and_a_comparison(page, tmp_path):
    def field(label):
        return page.get_by_label(label, exact=True)

    with serving(Store(tmp_path / "data")) as server:
        page.goto(server.link)
        page.goto(f"{server.address}/new")
        field("Source").fill(KERNEL)
        expect(page.locator("#tabs")).to_contain_text("blend.cu")
        expect(field("Symbol of gain")).to_have_value("gain")
        field("n").fill("1024")
        field("Grid, in blocks").fill("n // 32")
        field("Block, in threads").fill("32")
        field("Dynamic shared memory, in elements").fill("32")
        field("Formats").fill("float, half")
        press(page, "Trial run")
        expect(page.locator("#trial")).to_contain_text("real errors but no times")
        press(page, "Start the campaign")

        expect(page.locator("#state")).to_have_text("done")
        (campaign,) = server.get("/campaigns")
        results = server.results(campaign["id"])
        expect(page.locator("#verdict")).to_contain_text("Smallest: 4.002 KiB of buffers")
        expect(page.locator("#front-title")).to_have_text("Error against buffer size")
        expect(page.locator("#variant h2")).to_contain_text(f"{results['smallest']} smallest checked")
        expect(page.locator("#why .keyword", has_text="__shared__")).to_be_visible()
        text = page.locator("main").inner_text()
        assert not re.search(r"\d×|\d (s|ms|µs)\b|nergy|Time", text)
        assert set(re.findall(r"Speedup\W+(.*)", text)) == {"not measured on the emulator"}
        assert b"__half" in downloaded(page)
        assert_accessible(page)
        page.locator("#budget").fill("1e-6")
        page.locator("#budget").press("Enter")
        expect(page.locator("#verdict")).to_contain_text("Smallest: the original")

        write_archive(tmp_path / "timed.zip", made_up.record(tmp_path))
        timed = server.api.post("/archives", files={"file": (tmp_path / "timed.zip").read_bytes()}).json()["id"]
        page.goto(f"{server.address}/compare?campaign={campaign['id']}&campaign={timed}")
        expect(page.locator("#compared")).to_contain_text("Buffers (MiB)")
        press(page, "By speedup")
        expect(page.locator(".notice").last).to_contain_text("it ran on the emulator, which gives no times")
