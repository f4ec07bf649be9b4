"""Commands replace only what Halfweave wrote, and save what was measured."""

import json
import os
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

import halfweave as package
from halfweave.core.cache_folder import cache_folder
from tests.mishaps import runners_of
from tests.servers import COMMAND, FOUR_FORMATS, SMALL_CAMPAIGN, SMALL_KERNEL, until
from tests.support import ROOT, halfweave

RELEASED = ROOT / "tests" / "released" / "0.1.0"
SAVED = ("r.zip", "r.html", "r.csv", "r.t4.json", "r.json")


@pytest.fixture
def campaign(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)
    desk.write("scale.cl", SMALL_KERNEL)
    return desk.write("campaign.toml", SMALL_CAMPAIGN)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_users_file(path):
    """Of the kind that its ending says."""
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npz":
        np.savez(path, y=[1.5])
    elif path.suffix == ".zip":
        shutil.make_archive(path.with_suffix(""), "zip", ROOT / "examples" / "stencil")
    else:
        texts = {
            ".csv": "id,status\n1,ok\n",
            ".json": '{"metadata": {"timeunit": "milliseconds"}, "results": [], "format": 1}',
            ".html": "<!doctype html><title>Mine</title>",
        }
        path.write_text(texts.get(path.suffix, "A week of work.\n"))


EXPORTED = ("scale.cl", "scale_host.h", "CHANGES.md", "changes.diff", "build-options.txt", "interface.json")


@pytest.mark.parametrize(
    ("words", "in_the_way"),
    [
        *((f"tune campaign.toml --save new.csv --save {name}", name) for name in SAVED),
        ("tune campaign.toml --report notes.html", "notes.html"),
        ("tune campaign.toml --report notes.txt", "notes.txt"),
        ("run campaign.toml --save measured.npz", "measured.npz"),
        ("init scale.cl --out mine.toml", "mine.toml"),
        *(("export campaign.toml --out src", f"src/{name}") for name in EXPORTED),
    ],
)
def test_a_file_of_the_users_is_untouched_and_nothing_is_measured(campaign, monkeypatch, words, in_the_way):
    campaign.write_text(SMALL_CAMPAIGN + "seed = 77")
    write_users_file(campaign.parent / in_the_way)
    before, measured = contents(campaign.parent), contents(cache_folder() / "measurements")
    assert f"error: {in_the_way}: this " in halfweave(*words.split(), status=2).stderr
    assert (contents(campaign.parent), contents(cache_folder() / "measurements")) == (before, measured)


def test_python_leaves_a_file_of_the_users_untouched(tmp_path):
    result = package.load(RELEASED / "archive.zip")
    for name in (*SAVED, "src/CHANGES.md"):
        write_users_file(tmp_path / name)
    before = contents(tmp_path)
    for name in SAVED:
        with pytest.raises(package.InputError, match="as Halfweave wrote it"):
            result.save(tmp_path / name)
    with pytest.raises(package.InputError, match=r"CHANGES\.md: this is not a file of an export"):
        result.best.export(tmp_path / "src")
    assert contents(tmp_path) == before


def test_saved_results_are_replaced_unless_the_user_has_added_to_them(tmp_path):
    result = package.load(RELEASED / "archive.zip")
    for name in SAVED:
        (tmp_path / name).touch(0o640)  # as mktemp leaves it
        (tmp_path / f"link-{name}").symlink_to(name)
        for _ in range(2):
            earlier = (tmp_path / name).stat().st_ino
            result.save(tmp_path / f"link-{name}")
            assert (tmp_path / name).stat().st_ino != earlier
        assert (tmp_path / f"link-{name}").is_symlink() and (tmp_path / name).stat().st_mode & 0o777 == 0o640
    assert len(list(tmp_path.iterdir())) == 2 * len(SAVED)

    table = tmp_path / "r.csv"
    table.write_bytes(table.read_bytes().replace(b"\r\n", b",my notes\r\n"))
    with zipfile.ZipFile(tmp_path / "r.zip", "a") as archive:
        archive.writestr("notes.txt", "mine")
    for name in ("r.csv", "r.zip"):
        with pytest.raises(package.InputError, match="as Halfweave wrote it"):
            result.save(tmp_path / name)


@pytest.mark.slow
def test_outputs_are_replaced_and_a_variant_that_gives_none_leaves_them(campaign):
    for setting in ("y=double", "y=half"):
        halfweave("run", campaign, "--set", setting, "--save", "y.npz")
    assert (np.load("y.npz")["y"] == np.load("y.npz")["y"].astype("f2")).all()
    before = (campaign.parent / "y.npz").read_bytes()
    # In half, x is 2 for some elements, and that index is far outside the buffer.
    campaign.with_name("scale.cl").write_text(SMALL_KERNEL.replace("y[i] =", "y[i + (long) (x[i] / 2) * (1L << 40)] ="))
    assert "was not written" in halfweave("run", campaign, "--set", "x=half", "--save", "y.npz", status=1).stderr
    assert (campaign.parent / "y.npz").read_bytes() == before


@pytest.mark.slow
def test_an_export_replaces_an_earlier_one_but_no_file_that_was_edited(campaign):
    shutil.unpack_archive(RELEASED / "export.zip", "old")
    folder = shutil.copytree("old/export", campaign.parent / "exported")
    (folder / "notes.txt").write_text("mine")
    for format_ in ("float", "half"):
        halfweave("export", campaign, "--set", f"y={format_}", "--out", folder)
        assert json.loads((folder / "interface.json").read_text())["settings"] == [f"y={format_}"]
    released = {path.name for path in (campaign.parent / "old" / "export").iterdir()}
    assert {path.name for path in folder.iterdir()} == {*EXPORTED, *released, "notes.txt"}

    with (folder / "scale.cl").open("a") as kernel:
        kernel.write("// tuned by hand\n")
    before = contents(folder)
    assert (
        "scale.cl: this is not" in halfweave("export", campaign, "--set", "y=float", "--out", folder, status=2).stderr
    )
    assert contents(folder) == before

    (folder / "scale.cl").unlink()
    interface = json.loads((folder / "interface.json").read_text())
    (folder / "interface.json").write_text(json.dumps(interface | {"reviewed": True}))
    assert "interface.json: this is not" in halfweave("export", campaign, "--out", folder, status=2).stderr


@pytest.mark.slow
def test_another_kernels_export_stays_in_the_folder_and_can_be_replaced_later(campaign):
    exported = campaign.parent / "exported"
    shutil.copy("scale.cl", "blend.cl")
    other = campaign.with_name("blend.toml")
    other.write_text(SMALL_CAMPAIGN.replace("scale.cl", "blend.cl"))
    halfweave("export", campaign, "--set", "y=half", "--out", exported)
    first = {name: (exported / name).read_bytes() for name in ("scale.cl", "scale_host.h")}

    for setting in ("y=half", "y=float"):
        printed = halfweave("export", other, "--set", setting, "--out", exported, "--json").stdout
        assert printed == (exported / "interface.json").read_text()
        assert {name: (exported / name).read_bytes() for name in first} == first

    with (exported / "blend.cl").open("a") as kernel:
        kernel.write("// tuned by hand\n")
    halfweave("export", campaign, "--set", "y=float", "--out", exported)
    assert (exported / "scale.cl").read_bytes() != first["scale.cl"]
    assert "blend.cl: this is not" in halfweave("export", other, "--set", "y=half", "--out", exported, status=2).stderr
    assert (exported / "blend.cl").read_text().endswith("// tuned by hand\n")


@pytest.mark.slow
def test_the_archive_and_the_search_keep_to_the_files_as_they_were_at_the_start(desk, campaign):
    files = {
        "scale.cl": '#include "gain.h"\n' + SMALL_KERNEL.replace("by * x[i]", "GAIN * by * x[i]"),
        "gain.h": "#define GAIN 3\n",
        "x.txt": "\n".join(str(1 + n / 70_000) for n in range(65536)),
        "campaign.toml": FOUR_FORMATS.replace('init = "uniform(1, 2)"', 'file = "x.txt"'),
    }
    for name, text in files.items():
        desk.write(name, text)
    command = [*COMMAND, "tune", campaign, "--save", "r.zip", "--save", "r.csv", "--report", "r.html"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as tune:
        next(line for line in tune.stderr if "measured" in line)
        desk.write("scale.cl", "half way through an edit")
        desk.write("gain.h", "#define GAIN 5000\n#error half way\n")
        desk.write("campaign.toml", "")
        (desk.folder / "x.txt").unlink()
        write_users_file(desk.folder / "r.csv")
        # The next runner has to parse again.
        os.kill(until(lambda: runners_of(tune))[0], 9)
        said = tune.stderr.read()
    # The write that is refused stops neither of the others.
    assert (tune.returncode, "r.csv: this is not a table of results" in said) == (2, True), said
    assert (desk.folder / "r.csv").read_text() == "id,status\n1,ok\n"
    assert "half way" not in (desk.folder / "r.html").read_text()
    with zipfile.ZipFile("r.zip") as archive:
        assert {name: archive.read(f"campaign/{name}").decode() for name in files} == files
    variants = package.load("r.zip").variants.values()
    assert len(variants) == 64 and all(variant.error < 0.02 and "5000" not in variant.source for variant in variants)
