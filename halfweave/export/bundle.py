"""Make the files of an export: a variant's kernel and diff, and what its host program has to change."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from halfweave.core.devices import Device
from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.languages.registry import language_of
from halfweave.problem.host.arguments import leaf_type
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Summary
from halfweave.report import fitted, proof, speed, wording
from halfweave.report.coverage import Coverage
from halfweave.results.choice import TeamChoice
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import FORMAT, variant_document
from halfweave.results.rule import Rule
from halfweave.transforms.registry import TRANSFORMATIONS

from .folder import BUILD_OPTIONS, CHANGES, DIFF, FIXED_NAMES, INTERFACE, interface_file
from .header import c_header

if TYPE_CHECKING:
    from jinja2 import Template


def file_names(summary: Summary) -> list[str]:
    """The names that the export of any variant may have."""
    added = [
        file for transformation in TRANSFORMATIONS for file in transformation.added_files(summary.space.parameters)
    ]
    file_of = kernel_files([*summary.sources, *added])
    return [*file_of.values(), _header_name(summary.sources[0]), *FIXED_NAMES]


def exported_files(record: CampaignRecord, variant: Measurement, budget: float | None = None) -> dict[str, bytes]:
    """What `halfweave export` writes. The default `budget` is that of the team's choice, or the campaign's."""
    export, results = record.export_of(variant.key), record.results
    if export is None or results.device is None:
        raise InputError(f"it has no kernel: {variant.message}", f"variant {variant.key}")
    budget, choice = results.budget_for(variant, budget), results.choice_of(variant)
    return bundle(results.summary, results.device, variant, export, budget, choice)


def bundle(
    summary: Summary,
    device: Device,
    variant: Variant,
    export: Export,
    budget: float | None = None,
    choice: TeamChoice | None = None,
) -> dict[str, bytes]:
    """The files' contents by name. A variant that is a Measurement brings its figures."""
    coverage = Coverage(summary, export, variant if isinstance(variant, Measurement) else None)
    rule = Rule(summary, budget)
    file_of = kernel_files(list(export.sources))
    first_source = next(iter(file_of))
    header = _header_name(first_source)
    files = {
        **{file_of[source]: text for source, text in export.texts.items()},
        BUILD_OPTIONS: f"{export.options}\n".encode(),
        DIFF: export.diff.encode("latin-1", "replace"),
        header: c_header(_identifier(first_source), variant, coverage).encode(),
        CHANGES: _changes(variant, coverage, device, file_of, header, rule, choice).encode(),
    }
    interface = _interface(variant, coverage, device, file_of, header, rule, choice)
    return files | {INTERFACE: interface_file(interface, files)}


def kernel_files(sources: Sequence[str]) -> dict[str, str]:
    """Each source's name in an export. All go into one folder, so sources of the same name are numbered."""
    stems = [PurePath(source).stem for source in sources]
    names = {}
    for number, (source, stem) in enumerate(zip(sources, stems, strict=True), 1):
        unique = stem if stems.count(stem) == 1 else f"{stem}.{number}"
        names[source] = unique + language_of(source).suffix
    return names


def _header_name(source: str) -> str:
    return f"{_identifier(source)}_host.h"


def _identifier(source: str) -> str:
    """A file's stem, made into a name that C allows."""
    return re.sub(r"\W|^(?=\d)", "_", PurePath(source).stem, flags=re.ASCII)


def _interface(
    variant: Variant,
    coverage: Coverage,
    device: Device,
    file_of: Mapping[str, str],
    header: str,
    rule: Rule,
    choice: TeamChoice | None,
) -> dict[str, Any]:
    """The fields of interface.json."""
    summary, export = coverage.summary, coverage.export
    if coverage.measured:
        figures = variant_document(coverage.measured, summary, rule)
    else:
        figures = {"id": variant.key, **variant.model_dump(), "proven": False, "not_proven": "unmeasured"}
    arguments, added = export.arguments_by_kernel, export.added_arguments
    kernels = [
        {
            "name": kernel,
            **({"entry_point": export.entry_points[kernel]} if kernel in export.entry_points else {}),
            "file": file_of[source],
            "vector_width": export.widths.get(kernel, 1),
            "changed_launch": added[kernel].launch if kernel in added else None,
            "vector_needs": export.vector_needs[kernel].model_dump() if kernel in export.vector_needs else None,
            "launched": kernel not in coverage.unlaunched,
            "arguments": [
                {**argument.document(), "incompatible_buffers": list(coverage.misfits(argument))}
                for argument in arguments[kernel]
            ],
            "added_arguments": [added[kernel].document()] if kernel in added else [],
        }
        for kernel, source in export.source_of.items()
    ]
    return {
        "format": FORMAT,
        "name": summary.name,
        "variant": figures,
        "budget": rule.goal.budget,
        "chosen_by": choice.by if choice else None,
        "settings": summary.space.settings_of(variant),
        "device": device.document(),
        "build_options": export.options,
        "sources": [
            {"file": file_of[source], "further_options": export.further_options.get(source, ""), **dict(original)}
            for source, original in export.originals.items()
        ],
        "host_constants": variant.setting,
        "added_sources": [file for source, file in file_of.items() if source not in summary.sources],
        "header": header,
        "kernels": kernels,
        "host_lines": [line.model_dump() for line in export.host_lines],
        "unmeasured_kernels": coverage.unlaunched,
        "workload": coverage.document(),
        "buffers": [size.model_dump() for size in export.buffers],
        "converting_copies": [{"copy": source, "to": target} for source, target in export.converting_copies],
    }


@cache
def _changes_template() -> "Template":
    from jinja2 import Environment, StrictUndefined  # slow to load, and most commands export nothing

    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters["plain"] = _plain
    templates.globals |= {"fitted": fitted, "proof": proof, "speed": speed, "wording": wording, "leaf_type": leaf_type}
    return templates.from_string(resources.files(__package__).joinpath("changes.md").read_text("utf-8"))


def _changes(
    variant: Variant,
    coverage: Coverage,
    device: Device,
    file_of: Mapping[str, str],
    header: str,
    rule: Rule,
    choice: TeamChoice | None,
) -> str:
    """The text of CHANGES.md."""
    changed = [argument for argument in coverage.export.arguments if argument.changed]
    structs = [(argument.old.layout, argument.new.layout) for argument in changed if argument.old.layout.is_struct]
    return _changes_template().render(
        goal=rule.goal,
        choice=choice,
        summary=coverage.summary,
        export=coverage.export,
        measured=coverage.measured,
        coverage=coverage,
        variant=variant,
        device=device,
        kernel_files=file_of,
        header=header,
        changed=changed,
        structs=dict.fromkeys(structs),
    )


def _plain(text: str) -> str:
    """Users' text stays text, both in Markdown and on the terminal that this is printed to."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return re.sub(r"[\\`*<>\[\]|&]", r"\\\g<0>", printable)
