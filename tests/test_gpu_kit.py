"""What goes into the kit for a GPU node."""

import pytest

from benchmarks.gpu.check import chosen_devices
from benchmarks.gpu.kit import missing_on_node, pack, read_node_packages
from halfweave.core.devices import Device

PINS = ["numpy==2.4.6", "ml-dtypes==0.7.0", "pydantic==2.14.4", "pydantic-core==2.50.5", "typer==0.29.5", "six==1.17.0"]


def test_what_the_node_has_is_left_out_unless_it_is_too_old(tmp_path):
    listing = tmp_path / "node.txt"
    lines = ["# made on the node", "NumPy==2.5.2", "ml_dtypes", "", "pydantic==2.1", "pydantic_core==2.4", "typer==0.9"]
    listing.write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    missing = missing_on_node(PINS, read_node_packages(listing))
    assert sorted(missing) == ["pydantic-core==2.50.5", "pydantic==2.14.4", "six==1.17.0", "typer==0.29.5"]


def test_pips_table_is_refused_with_its_line(tmp_path):
    (tmp_path / "node.txt").write_text("Package Version\n------- -------\nnumpy   2.5.2\n")
    with pytest.raises(SystemExit, match=r"node\.txt:1: .*--format=freeze"):
        read_node_packages(tmp_path / "node.txt")


@pytest.mark.parametrize("files", [["notes.txt"], ["python-version", "report"]], ids=["not a kit", "with a report"])
def test_packing_removes_nothing_of_the_users(tmp_path, files):
    for name in files:
        (tmp_path / name).touch()
    with pytest.raises(SystemExit, match="holds"):
        pack(tmp_path, "3.12", "x86_64", {})
    assert sorted(path.name for path in tmp_path.iterdir()) == files


def test_nvidias_packages_of_another_series_are_replaced():
    pins = ["cuda-bindings==13.0.3", "nvidia-cuda-nvrtc==13.0.88"]
    assert missing_on_node(pins, {"cuda-bindings": "13.4.0", "nvidia-cuda-nvrtc": "13.0.88"}) == pins[:1]


def test_the_check_wants_both_languages_of_an_nvidia_board_and_takes_no_emulator_for_it():
    def device(name, kind, language):
        return Device(name=name, driver="1", platform="any", kind=kind, number=0, languages=(language,))

    nvidia, amd = device("NVIDIA H100", "gpu", "opencl"), device("AMD MI300X", "gpu", "opencl")
    emulator, both = device("emulator", "other", "cuda"), ("opencl", "cuda")
    assert chosen_devices([nvidia, emulator], "", both) == {"opencl": nvidia, "cuda": None}
    assert chosen_devices([amd, emulator], "", both) == {"opencl": amd}
    assert chosen_devices([amd, emulator], "emulator", both) == {"cuda": emulator}
    assert chosen_devices([emulator], "", both) == {"opencl": None}
