"""The files that it takes to ship a variant."""

import re
from collections.abc import Sequence
from importlib import resources
from pathlib import PurePath
from typing import Any

from halfweave.core.devices import Device
from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.problem.host.arguments import type_of
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Summary
from halfweave.report import findings, standing, wording
from halfweave.report.coverage import Coverage
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import FORMAT, variant_document
from halfweave.transforms.registry import TRANSFORMATIONS

from .folder import FIXED_NAMES, INTERFACE, interface_file
from .header import c_header


def file_names(summary: Summary) -> list[str]:
    """Those that the export of any variant may have."""
    added = [file for transformation in TRANSFORMATIONS for file in transformation.added_files(summary.space.extras)]
    file_of = kernel_files([*summary.sources, *added])
    return [*file_of.values(), f"{_stem(summary.sources[0])}_host.h", *FIXED_NAMES]


def _stem(source: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", PurePath(source).stem, flags=re.ASCII)


def exported_files(record: CampaignRecord, variant: Measurement) -> dict[str, bytes]:
    """What `halfweave export` writes."""
    export, results = record.export_of(variant.key), record.results
    if export is None or results.device is None:
        raise InputError(f"it has no kernel: {variant.message}", f"variant {variant.key}")
    return bundle(results.summary, results.device, variant, export)


def bundle(summary: Summary, device: Device, variant: Variant, export: Export) -> dict[str, bytes]:
    """By name. A variant that is a Measurement brings its figures."""
    space, goal, arguments = summary.space, summary.quality.goal, export.arguments_by_kernel
    measured = variant if isinstance(variant, Measurement) else None
    file_of = kernel_files(list(export.sources))
    stem = _stem(next(iter(file_of)))
    coverage, added = Coverage(summary, export, measured), export.added_arguments
    header = f"{stem}_host.h"
    unmeasured = {"id": variant.key, **variant.model_dump(), "proven": False, "not_proven": "unmeasured"}
    interface = {
        "format": FORMAT,
        "name": summary.name,
        "variant": variant_document(measured, summary) if measured else unmeasured,
        "settings": space.settings_of(variant),
        "device": device.document(),
        "build_options": export.options,
        "header": header,
        "kernels": [
            {
                "name": kernel,
                "file": file_of[source],
                "vector_width": export.widths.get(kernel, 1),
                "changed_launch": added[kernel].launch if kernel in added else None,
                "launched": kernel not in coverage.unlaunched,
                "arguments": [
                    {**argument.document(), "incompatible_buffers": list(coverage.misfits(argument))}
                    for argument in arguments[kernel]
                ],
                "added_arguments": [added[kernel].document()] if kernel in added else [],
            }
            for kernel, source in export.source_of.items()
        ],
        "unmeasured_kernels": coverage.unlaunched,
        "workload": coverage.document(),
        "buffers": [size.model_dump() for size in export.buffers],
        "converting_copies": [{"copy": source, "to": target} for source, target in export.converting_copies],
    }
    changes = _changes(
        name=summary.name,
        goal=goal,
        variant=variant,
        original=space.original,
        measured=measured,
        standing=measured and standing.sentence(summary, measured),
        device=device,
        emulated=export.emulated,
        kernel_files=file_of.values(),
        options=export.options,
        header=header,
        arguments=arguments,
        changed=any(argument.changed for argument in export.arguments),
        structs=dict.fromkeys(
            (one.old.layout, one.new.layout) for one in export.arguments if one.old.layout.is_struct and one.changed
        ),
        converting_copies=export.converting_copies,
        added=added,
        coverage=coverage,
        duties=export.duties,
        speedup_from=measured and findings.speedup_from(measured),
    )
    files = {
        **{file_of[name]: text for name, text in export.texts.items()},
        "build-options.txt": f"{export.options}\n".encode(),
        "changes.diff": export.diff.encode("latin-1", "replace"),
        header: c_header(stem, variant.key, coverage).encode(),
        "CHANGES.md": changes.encode(),
    }
    return files | {INTERFACE: interface_file(interface, files)}


def kernel_files(sources: Sequence[str]) -> dict[str, str]:
    """All go into one folder, where two sources from different ones may meet."""
    stems = [PurePath(source).stem for source in sources]
    return {
        source: f"{stem}.cl" if stems.count(stem) == 1 else f"{stem}.{number}.cl"
        for number, (source, stem) in enumerate(zip(sources, stems, strict=True), 1)
    }


def _changes(**values: Any) -> str:
    from jinja2 import Environment, StrictUndefined  # slow to load, and most commands export nothing

    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["plain"] = _plain
    text = resources.files(__package__).joinpath("changes.md").read_text("utf-8")
    return templates.from_string(text).render(wording=wording, type_of=type_of, **values)


def _plain(text: str) -> str:
    """Users' text stays text, both in Markdown and on the terminal that this is printed to."""
    return re.sub(r"[\\`*<>\[\]|&]", r"\\\g<0>", "".join(char if char.isprintable() else " " for char in text))
