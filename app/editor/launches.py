"""Fit a campaign file's launches to the kernels: make a new launch, and follow a change of a kernel's parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit

from halfweave.campaign.draft import draft_launch
from halfweave.core.layouts import Parameter
from halfweave.languages.registry import language_of

from .line_ends import usual_line_end, with_lf
from .steps import all_steps
from .toml_text import inline, table_in

Signatures = Mapping[str, Sequence[Parameter]]  # by the kernel's name
ParameterNames = dict[str, list[str]]  # likewise

_SIZES = ("global", "local", "grid", "block")


def arguments_of(signature: Sequence[Parameter]) -> list[Parameter]:
    return [parameter for parameter in signature if parameter.is_argument]


def parameter_names(signatures: Signatures) -> ParameterNames:
    return {kernel: [parameter.name for parameter in arguments_of(known)] for kernel, known in signatures.items()}


def launches_in(document: Mapping[str, Any]) -> list[Any]:
    return [step for step in all_steps(document) if isinstance(step.get("kernel"), str)]


def add_buffer(document: Any, name: str, **keys: Any) -> None:
    """It gets the shape of the first buffer that has one. A buffer that is there already stays as it is."""
    buffers = document.setdefault("buffers", tomlkit.table())
    shapes = (other["shape"] for other in buffers.values() if "shape" in other and "symbol" not in other)
    if name and name not in buffers:
        buffers[name] = inline({"shape": next(shapes, [""]), **keys})


def new_launch(document: Any, kernel: str, signature: Sequence[Parameter]) -> dict[str, Any]:
    """Gives a step that takes its values from the other launches, and adds the buffers that it needs.

    A number that the campaign does not tell is left empty, so that the form asks for it.
    """
    launches = launches_in(document)
    if same := next((launch for launch in reversed(launches) if launch["kernel"] == kernel), None):
        return dict(same)
    has_grid = any(language_of(source).name == "cuda" for source in sources_in(document))
    draft = draft_launch(kernel, signature, has_grid=has_grid)
    step: dict[str, Any] = draft["steps"][0]
    for name, keys in draft["buffers"].items():
        if "symbol" not in keys:
            del keys["shape"]
        add_buffer(document, name, **keys)
    for position, parameter in enumerate(arguments_of(signature)):
        if parameter.kind == "value":
            step["args"][position] = _known_value(document, parameter)
    if launches:
        step |= {key: launches[-1][key] for key in _SIZES if key in launches[-1]}
        if len(step.get("local", ())) not in (0, len(_as_list(step.get("global")))):
            del step["local"]
    return step


def sources_in(document: Mapping[str, Any]) -> list[str]:
    sources = (
        source.get("file") if isinstance(source, dict) else source for source in _as_list(document.get("source"))
    )
    return [source for source in sources if isinstance(source, str)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _known_value(document: Mapping[str, Any], parameter: Parameter) -> str:
    """The constant or the buffer that has the parameter's name, or else nothing."""
    table = "constants" if parameter.kind == "value" else "buffers"
    return parameter.name if parameter.name in table_in(document, table) else ""


def following(text: str, before: ParameterNames, signatures: Signatures) -> str:
    """Changes the launches that were written for the parameters `before`, so that each argument stays with its own."""
    now = parameter_names(signatures)
    if all(now.get(kernel) == names for kernel, names in before.items()):
        return text
    gone, new = [name for name in before if name not in now], [name for name in now if name not in before]
    is_renamed = len(gone) == len(new) == 1 and before[gone[0]] == now[new[0]] and "<" not in gone[0]
    renamed = {gone[0]: new[0]} if is_renamed else {}
    document = tomlkit.parse(with_lf(text))
    is_changed = False
    for launch in launches_in(document):
        old_names, kernel = before.get(launch["kernel"]), renamed.get(launch["kernel"], launch["kernel"])
        arguments = launch.get("args", [])
        if old_names is None or kernel not in now or not isinstance(arguments, list):
            continue
        if kernel != launch["kernel"]:
            launch["kernel"] = kernel
            is_changed = True
        if old_names != now[kernel] and len(arguments) == len(old_names):
            by_name = dict(zip(old_names, arguments, strict=True))
            comment = getattr(getattr(arguments, "trivia", None), "comment", "")
            launch["args"] = inline(_rematched(document, by_name, arguments_of(signatures[kernel])))
            if comment == f"# {', '.join(old_names)}":  # as a draft has
                launch["args"].trivia.comment = f"# {', '.join(now[kernel])}"
            is_changed = True
    return tomlkit.dumps(document).replace("\n", usual_line_end(text)) if is_changed else text


def _rematched(document: Mapping[str, Any], old: dict[str, Any], parameters: Sequence[Parameter]) -> list[Any]:
    """A parameter with a new name at an old position is taken for the same one, if no other has moved."""
    names = [parameter.name for parameter in parameters]
    if len(names) == len(old):
        differing = [(was, name) for was, name in zip(old, names, strict=True) if was != name]
        if all(was not in names and name not in old for was, name in differing):
            old = old | {name: old[was] for was, name in differing if old[was] != ""}
    return [old.get(parameter.name, _known_value(document, parameter)) for parameter in parameters]
