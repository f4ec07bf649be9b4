"""Write down what the weaver makes of many kernels, so that `diff -r` can compare two commits. No device is needed.

    python -m tests.snapshot KERNELS OUT [PATTERN]

KERNELS is a folder. Each `target.json` in it holds a kernel's or a campaign's file name and its build options, as
`["k.cl", ["-DN=4"]]`. Each `campaign.toml` with no such file beside it counts too.
"""

import json
import random
import sys
from fnmatch import fnmatch
from pathlib import Path

from halfweave.core.errors import HalfweaveError
from halfweave.core.folder import Folder
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.host.packing import pack
from halfweave.problem.problem import Problem
from halfweave.problem.source_file import SourceFile, draft
from halfweave.problem.summarise import summarise
from halfweave.runner.child import start_deep_thread
from halfweave.transforms.bounds import program as bounds
from halfweave.transforms.bounds.access import CannotCheck
from halfweave.transforms.bounds.independence import accesses_ignore_floats
from halfweave.transforms.builds.program_scope import restorable
from halfweave.transforms.instruments import ranges
from halfweave.transforms.instruments.divergence import Profiling
from halfweave.transforms.instruments.operations import Counting
from halfweave.transforms.stragglers.controls import Controls

FORMATS = ("double", "float", "half", "bfloat16")
DEVICES = {
    "portable": Capabilities(),
    "native": Capabilities(spelling="cast", native_half=True, is_gpu=True),
    "hidden": Capabilities(spelling="builtin", native_half=True, hidden_half=True),
}
# What to set a parameter to, by a part of its name.
SETTINGS = {
    "vector-width": ("4", "32"),
    "native_": ("exact",),
    "half_": ("exact",),
    "()": ("native", "half"),
    "relaxed-math": ("fast",),
    "cut-loop": ("3", "5:0.5:keep"),
    "herd-if": ("majority",),
    "protect-product": ("checksums",),
    "inject-faults": ("0.5",),
}


class Snapshot:
    def __init__(self):
        self.parts = []

    def add(self, title, make, *arguments):
        try:
            value = make(*arguments)
        except (HalfweaveError, CannotCheck) as error:
            value = f"{type(error).__name__}: {error}"
        text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
        self.parts.append(f"======== {title}\n{text}\n")


def variants_to_weave(space):
    """Each as its settings, its arithmetic and its device."""
    yield [], "float", "portable"
    for format_ in FORMATS:
        yield [f"*={format_}"], "float", "portable"
    for device in DEVICES:
        yield ["*=half"], "half", device
    chance = random.Random(0)
    free = [site.name for site in space.sites if not site.pinned]
    for device in DEVICES:
        yield [f"{name}={chance.choice(FORMATS)}" for name in free], chance.choice(["float", "half"]), device
    for private_sum in space.sums[:2]:
        yield ["*=half", f"{private_sum.name}=float"], "float", "portable"
    for name, values in space.tuning.choices.items():
        yield [f"{name}={values[-1]}"], "float", "portable"

    together = {}
    for mark, words in SETTINGS.items():
        names = [parameter.name for parameter in space.parameters if mark in parameter.name]
        for name in names[:2]:
            yield [f"{name}={words[0]}"], "float", "portable"
            yield ["*=half", f"{name}={words[-1]}"], "float", "hidden"
            if mark in ("vector-width", "protect-product"):
                yield ["*=bfloat16", f"{name}={words[0]}"], "float", "native"
                yield ["*=half", f"{name}={words[0]}"], "half", "native"
        together |= {
            parameter.name: words[0]
            for parameter in space.parameters
            if parameter.name in names and not parameter.declined
        }
    settings = [f"{name}={word}" for name, word in together.items() if word != "exact" or "()" in name]
    settings += [f"{private_sum.name}=float" for private_sum in space.sums]
    yield ["*=half", *settings], "float", "portable"
    yield ["*=half", *(setting for setting in settings if "vector-width" not in setting)], "float", "portable"


def variant_text(problem, settings, arithmetic, device):
    variant = problem.space.variant(settings, arithmetic)
    woven = problem.weave(variant, DEVICES[device])
    lines = [variant.key, json.dumps(variant.parameters), f"in the space: {problem.space.holds(variant)}"]
    lines += [text.decode("latin-1") for text in woven.standalone.values()]
    if isinstance(problem, Problem):
        lines.append(pack(problem, variant, woven, DEVICES[device]).model_dump_json(indent=1, exclude={"sources"}))
    return "\n".join(lines)


def bounds_text(problem, settings, detailed):
    woven = problem.weave(problem.space.variant(settings), Capabilities())
    checked = [bounds.instrument(each, each.program.kernels, detailed=detailed) for each in woven.programs]
    return b"".join(each.woven.standalone() for each in checked)


def add_instruments(snapshot, problem):
    site_of = {index: site.name for index, site in problem.kernels.sites.site_of.items()}
    sites = [site for site in problem.space.sites if site.declared in ("float", "double") and not site.pinned]
    slots = {index: slot for slot, site in enumerate(sites) for index in problem.kernels.sites.declarations[site.name]}
    controls = list(problem.kernels.analysis(Controls).named.values())
    for program in problem.sources.programs:
        if not program.doubts:
            snapshot.add("counting", Counting(program, site_of, Capabilities()).woven().standalone)
            snapshot.add("ranges", ranges.instrument(program, slots, Capabilities()).woven.standalone)
            snapshot.add("divergence", Profiling(program, controls, Capabilities()).woven().standalone)
    snapshot.add("bounds", bounds_text, problem, [], True)
    snapshot.add("bounds in half", bounds_text, problem, ["*=half"], False)
    for woven in problem.weave(problem.space.original, Capabilities()).programs:
        if woven.program.program_scope:
            snapshot.add("restorable", lambda woven=woven: restorable(woven, shared=True))
    if isinstance(problem, Problem):
        snapshot.add("accesses ignore floats", accesses_ignore_floats, problem.sources, problem.plan)


def add_everything(snapshot, folder, file, options):
    is_campaign = file.endswith((".toml", ".json"))
    problem = (Problem.read if is_campaign else SourceFile)(Folder(folder), file, options, None)
    summary = summarise(problem, "a device") if is_campaign else problem.summary()
    fingerprints = {"fingerprint": True, "cases": {"__all__": {"fingerprint"}}}
    snapshot.add("summary", lambda: summary.model_dump_json(indent=1, exclude=fingerprints))
    if not is_campaign:
        snapshot.add("draft", draft, problem.kernels, "draft", file, options)
    for settings, arithmetic, device in variants_to_weave(problem.space):
        title = f"{' '.join(settings)}; {arithmetic} arithmetic; {device}"
        snapshot.add(title, variant_text, problem, settings, arithmetic, device)
    add_instruments(snapshot, problem)


def main(kernels, out, pattern="*"):
    targets = {path.parent: (path.name, []) for path in Path(kernels).rglob("campaign.toml")}
    targets |= {path.parent: json.loads(path.read_text()) for path in Path(kernels).rglob("target.json")}
    Path(out).mkdir(parents=True, exist_ok=True)
    for folder, (file, options) in sorted(targets.items()):
        name = "_".join(folder.relative_to(kernels).parts)
        if fnmatch(name, pattern):
            snapshot = Snapshot()
            snapshot.add("end", add_everything, snapshot, folder, file, options)
            Path(out, f"{name}.txt").write_text("".join(snapshot.parts), "utf-8", "backslashreplace")


if __name__ == "__main__":
    start_deep_thread(lambda: main(*sys.argv[1:])).join()
