"""The files that it takes to ship a variant."""

import json
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, StrictUndefined

from ..measurement import Measurement
from ..outline import Case, Device
from ..report import wording
from ..report.sources import unified_diff
from ..results import FORMAT, variant_document
from ..space import Variant
from ..subject import Subject
from ..weave.opencl import Dialect
from .arguments import arguments_of, type_of
from .header import c_header


def bundle(
    subject: Subject, variant: Variant, device: Device, dialect: Dialect, cases: Sequence[Case]
) -> dict[str, bytes]:
    """By name. A variant that is a Measurement brings its figures."""
    tuned = subject.under(variant.setting)
    plan = tuned.plan
    assert plan is not None
    # The diff is an edit to the author's file, which has no -D values in it.
    unchanged = subject.space.original.model_copy(update={"parameters": variant.setting})
    original, woven = subject.weave(unchanged, dialect), subject.weave(variant, dialect)
    arguments = arguments_of(plan, original, woven)
    every = [argument for listed in arguments.values() for argument in listed]
    measured = variant if isinstance(variant, Measurement) else None
    options = " ".join(tuned.sources.programs[0].options.build_words)
    file_of = _kernel_files(list(woven.standalone))
    stem = re.sub(r"\W|^(?=\d)", "_", PurePath(next(iter(file_of))).stem, flags=re.ASCII)
    header = f"{stem}_host.h"
    old, new = original.buffer_layouts(plan), woven.buffer_layouts(plan)
    copies = [(copy.source, copy.target) for copy in plan.copies]
    converting = [(a, b) for a, b in dict.fromkeys(copies) if old[a] == old[b] and new[a] != new[b]]
    interface = {
        "format": FORMAT,
        "name": plan.campaign.name,
        "variant": variant_document(measured, subject.space)
        if measured
        else {"id": variant.key, **variant.model_dump()},
        "device": device.document(),
        "build_options": options,
        "header": header,
        "kernels": [
            {
                "name": kernel,
                "file": file_of[program.name],
                "arguments": [argument.document() for argument in arguments[kernel]],
            }
            for program in tuned.sources.programs
            for kernel in program.kernels
        ],
        "buffers": [
            {"name": name, "elements": count, "old_bytes": count * old[name].size, "new_bytes": count * new[name].size}
            for name, count in ((name, plan.count(name)) for name in plan.inputs)
        ],
        "converting_copies": [{"copy": source, "to": target} for source, target in converting],
    }
    changes = _changes(
        campaign=plan.campaign,
        goal=plan.campaign.quality.goal,
        variant=variant,
        original=subject.space.original,
        measured=measured,
        failed_checks=[
            (case.name, check)
            for case in cases
            if measured and (check := measured.check_on(case.fingerprint))
            if check.error is None or not plan.campaign.quality.goal.met_by(check.error)
        ],
        device=device,
        emulated=woven.emulated,
        kernel_files=file_of.values(),
        options=options,
        header=header,
        arguments=arguments,
        changed=any(argument.changed for argument in every),
        structs=dict.fromkeys((one.old.layout, one.new.layout) for one in every if one.old.layout.is_struct),
        converting_copies=converting,
    )
    return {
        **{file_of[name]: text for name, text in woven.standalone.items()},
        "build-options.txt": f"{options}\n".encode(),
        "changes.diff": unified_diff(original.drop_in, woven.drop_in),
        header: c_header(stem, variant.key, every).encode(),
        "interface.json": json.dumps(interface, indent=2).encode() + b"\n",
        "CHANGES.md": changes.encode(),
    }


def _kernel_files(sources: Sequence[str]) -> dict[str, str]:
    """All go into one folder, where two sources from different ones may meet."""
    stems = [PurePath(source).stem for source in sources]
    return {
        source: f"{stem}.cl" if stems.count(stem) == 1 else f"{stem}.{number}.cl"
        for number, (source, stem) in enumerate(zip(sources, stems, strict=True), 1)
    }


def _changes(**values: Any) -> str:
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["plain"] = _plain
    text = resources.files(__package__).joinpath("changes.md").read_text("utf-8")
    return templates.from_string(text).render(wording=wording, type_of=type_of, **values)


def _plain(text: str) -> str:
    """Users' text stays text, both in Markdown and on the terminal that this is printed to."""
    return re.sub(r"[\\`*<>\[\]|&]", r"\\\g<0>", "".join(char if char.isprintable() else " " for char in text))
