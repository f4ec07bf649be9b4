"""What a server's or a worker's child process may reach. `confine` enforces it."""

import json
import os
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path

from halfweave.backends.registry import BACKENDS

from .environment import child_environment, lock_folder, powercap_folder

# Under each prefix. Not the whole of it: `share`, `etc`, `src` and `var` hold people's data.
_PREFIX_FOLDERS = ("lib", "lib32", "lib64", "libexec", "bin", "pyvenv.cfg", "*-conda-linux-gnu")
_SYSTEM = ("/etc/ld.so.*", "/etc/localtime", "/sys/devices/system")
_DRIVERS = (
    *("/sys", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/devices", "/proc/modules", "/proc/filesystems"),
    *("/proc/driver", "/proc/sys/vm", "/proc/sys/kernel/osrelease", "/usr/share/libdrm", "/usr/local/cuda*"),
    *("/usr/local/nvidia", "/opt/rocm*", "/opt/amdgpu*", "/opt/intel", "/run/opengl-driver", "/dev/urandom"),
)
_DEVICES = ("/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg")


@dataclass(frozen=True)
class Confinement:
    memory: int  # bytes, and also the size of any file that it writes
    seconds: float  # for one command, whatever the child says about its progress
    readable: tuple[Path, ...] = ()  # besides the system's programs and libraries
    with_device: bool = False
    problem: str | None = None  # why this system cannot enforce all of it. It then enforces what it can.

    def reading(self, *paths: Path) -> "Confinement":
        return replace(self, readable=(*self.readable, *paths))

    def tried(self, private: Iterable[Path] = ()) -> "Confinement":
        """A copy with its `problem`, if it has one here. `private` is what a child must not be able to read."""
        with tempfile.TemporaryDirectory(prefix="halfweave-") as folder:
            scratch = Path(folder)
            environment = self.environment(scratch)
            open_trees = [Path(path).resolve() for path in self._readable(environment)]
            for path in (*private, scratch.parent):
                for tree in open_trees:
                    if path.resolve().is_relative_to(tree):
                        return replace(self, problem=f"{path} lies in {tree}, which kernels have to be able to read")
            command = self.command([sys.executable, "-c", ""], scratch)
            trial = subprocess.run(command, env=environment, cwd=scratch, capture_output=True, text=True)
        if trial.returncode == 0:
            return self
        return replace(self, problem=trial.stderr.strip().rpartition("\n")[2] or "a confined process does not start")

    def environment(self, scratch: Path) -> dict[str, str]:
        kept = {name: value for name, value in child_environment(scratch).items() if not name.startswith("XDG_")}
        return kept | {"HOME": str(scratch), "PYTHONUSERBASE": site.getuserbase(), "DISPLAY": ""}

    def command(self, command: Sequence[str], scratch: Path) -> list[str]:
        """A command that confines itself, and then becomes `command`."""
        rules = {
            "read": self._readable(self.environment(scratch)),
            "write": [str(scratch), os.devnull, *_existing(_DEVICES if self.with_device else ())],
            "create": [str(lock_folder())] if self.with_device else [],
            # A CPU runtime opens the root folder to learn about the processor.
            "browse": ["/"] if self.with_device else [],
            "memory": self.memory,
            "strict": self.problem is None,
        }
        return [sys.executable, "-P", "-m", f"{__package__}.confine", json.dumps(rules), *command]

    def _readable(self, environment: Mapping[str, str]) -> list[str]:
        prefixes = {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix, site.getuserbase()}
        prefixes.add(environment.get("CONDA_PREFIX", "/"))
        folders = [*_PREFIX_FOLDERS, *(folder for backend in BACKENDS for folder in backend.installed_folders)]
        paths = [path for prefix in prefixes for folder in folders for path in Path(prefix).glob(folder)]
        paths += [Path(__file__).parent.parent, Path(sys.executable).resolve(), *self.readable]
        # A .pth file can add the packages of another environment.
        paths += [Path(entry) for entry in (*site.getsitepackages(), *sys.path) if entry.endswith("-packages")]
        # A checkout's root has more than modules, such as a deployment's secrets.
        searched = _search_paths(environment, "PYTHONPATH", "LD_LIBRARY_PATH")
        paths += [path for path in searched if not (path / "pyproject.toml").exists()]
        if self.with_device:
            paths += [powercap_folder(), *map(Path, _existing(_DRIVERS))]
            for backend in BACKENDS:
                paths += backend.driver_paths(environment)
        return sorted({*(str(path.absolute()) for path in paths if path.exists()), *_existing(_SYSTEM)})


def _existing(patterns: Iterable[str]) -> list[str]:
    return [path for pattern in patterns for path in glob(pattern)]  # noqa: PTH207 (these patterns are absolute)


def _search_paths(environment: Mapping[str, str], *names: str) -> list[Path]:
    paths = (Path(entry) for name in names for entry in environment.get(name, "").split(os.pathsep))
    return [path for path in paths if path.is_absolute()]
