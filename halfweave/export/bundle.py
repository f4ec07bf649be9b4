"""The files that it takes to ship a variant."""

import re
from collections.abc import Sequence
from importlib import resources
from pathlib import PurePath
from typing import Any

from jinja2 import Environment, StrictUndefined

from ..device import Device
from ..extras import kernel_of
from ..measurement import Measurement
from ..outline import Outline
from ..report import findings, standing, wording
from ..results import FORMAT, variant_document
from ..variant import Variant
from .arguments import type_of
from .folder import FIXED_NAMES, INTERFACE, interface_file
from .header import c_header
from .shipment import Shipment


def file_names(outline: Outline) -> list[str]:
    """Those that the export of any variant may have."""
    guards = [f"{kernel_of(extra.name)}_checksums.cl" for extra in outline.space.offered("protect")]
    file_of = kernel_files([*outline.sources, *guards])
    return [*file_of.values(), f"{_stem(outline.sources[0])}_host.h", *FIXED_NAMES]


def _stem(source: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", PurePath(source).stem, flags=re.ASCII)


def bundle(outline: Outline, device: Device, variant: Variant, shipment: Shipment) -> dict[str, bytes]:
    """By name. A variant that is a Measurement brings its figures."""
    space, goal, arguments = outline.space, outline.quality.goal, shipment.arguments_by_kernel
    measured = variant if isinstance(variant, Measurement) else None
    file_of = kernel_files(list(shipment.sources))
    stem = _stem(next(iter(file_of)))
    coverage, added = shipment.coverage(outline, measured), shipment.added_arguments
    header = f"{stem}_host.h"
    unmeasured = {"id": variant.key, **variant.model_dump(), "proven": False, "not_proven": "unmeasured"}
    interface = {
        "format": FORMAT,
        "name": outline.name,
        "variant": variant_document(measured, outline) if measured else unmeasured,
        "settings": space.settings_of(variant),
        "device": device.document(),
        "build_options": shipment.options,
        "header": header,
        "kernels": [
            {
                "name": kernel,
                "file": file_of[source],
                "vector_width": shipment.widths.get(kernel, 1),
                "changed_launch": added[kernel].launch if kernel in added else None,
                "launched": kernel not in coverage.unlaunched,
                "arguments": [
                    {**argument.document(), "incompatible_buffers": list(coverage.misfits(argument))}
                    for argument in arguments[kernel]
                ],
                "added_arguments": [added[kernel].document()] if kernel in added else [],
            }
            for kernel, source in shipment.source_of.items()
        ],
        "unmeasured_kernels": coverage.unlaunched,
        "workload": coverage.document(),
        "buffers": [size.model_dump() for size in shipment.buffers],
        "converting_copies": [{"copy": source, "to": target} for source, target in shipment.converting_copies],
    }
    changes = _changes(
        name=outline.name,
        goal=goal,
        variant=variant,
        original=space.original,
        measured=measured,
        standing=measured and standing.sentence(outline, measured),
        device=device,
        emulated=shipment.emulated,
        kernel_files=file_of.values(),
        options=shipment.options,
        header=header,
        arguments=arguments,
        changed=any(argument.changed for argument in shipment.arguments),
        structs=dict.fromkeys(
            (one.old.layout, one.new.layout) for one in shipment.arguments if one.old.layout.is_struct and one.changed
        ),
        converting_copies=shipment.converting_copies,
        added=added,
        coverage=coverage,
        duties=shipment.duties,
        speedup_from=measured and findings.speedup_from(measured),
    )
    files = {
        **{file_of[name]: text for name, text in shipment.texts.items()},
        "build-options.txt": f"{shipment.options}\n".encode(),
        "changes.diff": shipment.diff.encode("latin-1", "replace"),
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
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["plain"] = _plain
    text = resources.files(__package__).joinpath("changes.md").read_text("utf-8")
    return templates.from_string(text).render(wording=wording, type_of=type_of, **values)


def _plain(text: str) -> str:
    """Users' text stays text, both in Markdown and on the terminal that this is printed to."""
    return re.sub(r"[\\`*<>\[\]|&]", r"\\\g<0>", "".join(char if char.isprintable() else " " for char in text))
