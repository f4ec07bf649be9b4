"""The rules of docs/architecture.md that import-linter cannot see."""

import ast
import re
import tomllib

from tests.support import ROOT

SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
MODULES = sorted(path for folder in ("halfweave", "app", "workers") for path in (ROOT / folder).rglob("*.py"))
OPENCL = re.compile(
    r"__(kernel|constant|global|local|private)\b|get_(global|local|group|num)_|\bbarrier\(|CLK_"
    r"|\b(convert|as)_u?(char|short|int|long|half|float|double)\d*\(|vload|vstore|\.s(?!32|64)\{?\d|\bnative_"
    r"|cl_khr|pragma OPENCL|-cl-|\.cl$"
)


def strings_in(path):
    """The text that a module can write, which leaves out its docstrings and comments."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return [node.value for node in constants if isinstance(node.value, str)]


def test_only_the_opencl_language_and_back_end_spell_opencl():
    spelling = {
        str(path.parent.relative_to(ROOT))
        for path in MODULES
        for text in strings_in(path)
        if OPENCL.search(text) and text != "native_half"  # a key of a device
        if path.parts[-3:] != ("languages", "cuda", "frontend.py")  # it tells OpenCL in a .cu file what it is
    }
    assert spelling == {"halfweave/languages/opencl", "halfweave/backends/opencl", "halfweave/backends/emulator"}


def test_each_module_starts_with_what_it_is_for():
    assert [path for path in MODULES if not ast.get_docstring(ast.parse(path.read_text()))] == []


def test_a_wheel_gets_every_package():
    packages = {
        ".".join([name, *path.parent.relative_to(ROOT / folder).parts])
        for name, folder in SETUPTOOLS["package-dir"].items()
        for path in (ROOT / folder).rglob("__init__.py")
    }
    assert set(SETUPTOOLS["packages"]) == packages
    assert [path for path in MODULES if not path.with_name("__init__.py").exists()] == []


def test_a_wheel_gets_every_file_that_the_engine_reads():
    packed = {
        path
        for package, patterns in SETUPTOOLS["package-data"].items()
        for pattern in patterns
        for path in ROOT.joinpath(*package.split(".")).glob(pattern)
    }
    files = {path for path in (ROOT / "halfweave").rglob("*.*") if path.suffix not in (".py", ".pyc", ".typed")}
    assert packed == files
