"""Show a campaign file as a form. What it offers comes from the engine's registries."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import tomlkit

from halfweave.campaign.strategies import DEFAULT_STRATEGY, STRATEGIES
from halfweave.core.formats import FORMATS
from halfweave.core.layouts import Parameter
from halfweave.languages.language import Language
from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.measure.metrics import DEFAULT_METRIC, METRICS

from ..web.templates import render_fragment
from .drafts import TEXT_ENDINGS
from .toml_text import as_field


def render_form(
    campaign: str,
    signatures: Mapping[str, Sequence[Parameter]],
    file_names: Iterable[str],
    language: Language = DEFAULT_LANGUAGE,
) -> str:
    """`campaign` is valid TOML, though its keys may hold anything. `signatures` are by the kernel's name."""
    document = tomlkit.parse(campaign)

    def table(key: str) -> dict[str, Any]:
        value = document.get(key)
        return value if isinstance(value, dict) else {}

    return render_fragment(
        "campaign_form.html",
        document=document,
        constants=table("constants"),
        buffers=table("buffers"),
        quality=table("quality"),
        search=table("search"),
        language=language.name,
        signatures={
            kernel: [parameter for parameter in parameters if parameter.is_argument]
            for kernel, parameters in signatures.items()
        },
        data_files=[name for name in file_names if PurePosixPath(name).suffix.lower() not in TEXT_ENDINGS],
        formats=list(FORMATS),
        metrics=list(METRICS),
        default_metric=DEFAULT_METRIC,
        strategies=list(STRATEGIES),
        default_strategy=DEFAULT_STRATEGY,
        as_field=as_field,
        is_list=lambda value: isinstance(value, list),
    )
