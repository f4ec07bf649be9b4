"""Pack the product, the GPU check and the wheels that it needs into one folder, for a node with no network."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from halfweave.backends.cuda.installation import PACKAGES as FOR_CUDA

from ..common import ROOT

# The check starts no server, and reads no pictures or spreadsheets.
_NEEDED = (
    *("cachetools", "jinja2", "landlock", "lark", "libclang-ng", "ml-dtypes", "moocore", "numpy", "nvidia-ml-py"),
    *("pydantic", "pydantic-settings", "pygments", "pymoo", "pyopencl", "pyseccomp", "rich", "scipy", "tomlkit"),
    *("typer", "hypothesis", "kernel-tuner", "pytest", "pytest-xdist"),
)
_FOR_EMULATOR = ("intel-opencl-rt", "intel-cmplr-lib-rt")
_CHECK_FILES = ("benchmarks", "examples", "tests", "pyproject.toml")
_PRODUCT_FILES = ("halfweave", "app", "examples", "frontend", "migrations", "workers")
_GLIBC_VERSIONS = range(17, 29)  # the minor ones, since pip matches each exactly
_LEFTOVERS = shutil.ignore_patterns("__pycache__")


def read_node_packages(path: Path) -> dict[str, str | None]:
    """The packages in the output of `pip list --format=freeze`, with their versions where it has them."""
    packages = {}
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        if not line.strip() or line.startswith(("#", "-")):
            continue
        try:
            requirement = Requirement(line)
        except InvalidRequirement:
            sys.exit(f"{path}:{number}: this is no line of `pip list --format=freeze`: {line}")
        versions = [specifier.version for specifier in requirement.specifier if specifier.operator == "=="]
        packages[str(canonicalize_name(requirement.name))] = versions[0] if versions else None
    return packages


def missing_on_node(pins: list[str], on_node: Mapping[str, str | None]) -> list[str]:
    """The pins of the packages that the node lacks, or has in a version that the product does not take."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    requirements = map(Requirement, [*project["dependencies"], *extras["cuda"], *extras["dev"]])
    allowed = {str(canonicalize_name(requirement.name)): requirement.specifier for requirement in requirements}
    missing = []
    for pin in pins:
        name = str(canonicalize_name(Requirement(pin).name))
        version = on_node.get(name)
        is_unfit = version is not None and name in allowed and version not in allowed[name]
        if name not in on_node or is_unfit:
            missing.append(pin)
    # Each pydantic takes only one version of its core.
    if any(pin.startswith("pydantic==") for pin in missing):
        missing += [pin for pin in pins if pin.startswith("pydantic-core==") and pin not in missing]
    return missing


def _pins(needed: Sequence[str], python: str, machine: str) -> list[str]:
    """What the check needs and what that needs in turn, in the versions of the lock file."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--constraint", str(ROOT / "requirements.lock")]
    command += ["--python-version", python, "--python-platform", f"{machine}-manylinux_2_28"]
    command += ["--no-header", "--no-annotate", "--quiet"]
    return subprocess.run(
        command, input="\n".join(needed), stdout=subprocess.PIPE, text=True, check=True
    ).stdout.split()


def _pip(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", *words, "-qq", "--no-deps", "--disable-pip-version-check"], check=True)


def _download(pins: list[str], python: str, machine: str, wheels: Path) -> None:
    platforms = [f"manylinux_2_{minor}_{machine}" for minor in _GLIBC_VERSIONS] + [f"manylinux2014_{machine}"]
    target = [f"--python-version={python}", "--implementation=cp", *(f"--platform={name}" for name in platforms)]
    _pip("download", "--only-binary=:all:", *target, "--dest", wheels, *pins)


def _build_product(wheels: Path) -> None:
    """From a copy, since setuptools would also pack what an earlier build has left in the checkout."""
    with tempfile.TemporaryDirectory() as folder:
        _copy((*_PRODUCT_FILES, "pyproject.toml", "README.md", "LICENSE"), Path(folder))
        _pip("wheel", "--wheel-dir", wheels, folder)


def _copy(names: tuple[str, ...], target: Path) -> None:
    target.mkdir(exist_ok=True)
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, target / name, ignore=_LEFTOVERS)
        else:
            shutil.copy(ROOT / name, target / name)


def pack(
    kit: Path, python: str, machine: str, on_node: Mapping[str, str | None], needed: Sequence[str] = _NEEDED
) -> None:
    if kit.exists() and any(kit.iterdir()):
        if not (kit / "python-version").exists():
            sys.exit(f"{kit} holds something other than a kit; name another folder with --output")
        if (kit / "report").exists():
            sys.exit(f"{kit} holds a report; move that away first")
        shutil.rmtree(kit)
    wheels = kit / "wheels"
    wheels.mkdir(parents=True)
    (kit / "python-version").write_text(f"{python}\n")
    if pins := missing_on_node(_pins(needed, python, machine), on_node):
        _download(pins, python, machine, wheels)
    _build_product(wheels)
    _copy(_CHECK_FILES, kit / "check")
    shutil.copy(Path(__file__).with_name("run-kit.sh"), kit / "run")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make gpu-kit", description=__doc__)
    parser.add_argument("--python", default="3.12", help="the node's version of Python (default: %(default)s)")
    parser.add_argument("--machine", default=platform.machine(), help="its `uname -m` (default: %(default)s)")
    parser.add_argument("--node-has", type=Path, metavar="FILE", help="its `pip list --format=freeze`, to leave out")
    parser.add_argument("--without-cuda", action="store_true", help="leave out NVIDIA's compiler and bindings")
    parser.add_argument("--with-emulator", action="store_true", help="add Intel's CPU runtime, which that needs")
    parser.add_argument("--output", type=Path, default=ROOT / "build" / "gpu-kit", help="default: build/gpu-kit")
    arguments = parser.parse_args()
    try:
        on_node = read_node_packages(arguments.node_has) if arguments.node_has else {}
    except (OSError, UnicodeError) as error:
        sys.exit(f"{arguments.node_has} cannot be read: {error}")
    needed = list(_NEEDED)
    if not arguments.without_cuda:
        needed += FOR_CUDA
    if arguments.with_emulator:
        needed += _FOR_EMULATOR
    pack(arguments.output, arguments.python, arguments.machine, on_node, needed)
    size = sum(path.stat().st_size for path in arguments.output.rglob("*") if path.is_file())
    print(f"Packed {size / 2**20:.0f} MiB into {arguments.output}. Copy it to the node, and start `run` in it.")


if __name__ == "__main__":
    main()
