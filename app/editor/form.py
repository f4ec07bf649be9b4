"""Show a campaign file as a form. What it offers comes from the engine's registries."""

from collections.abc import Iterable
from itertools import chain

import tomlkit

from halfweave.campaign.strategies import DEFAULT_STRATEGY, STRATEGIES
from halfweave.core.formats import FORMATS
from halfweave.languages.language import Language
from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.measure.metrics import DEFAULT_METRIC, METRICS

from ..web.templates import render_fragment
from .launches import Signatures, arguments_of
from .toml_text import as_field, table_in
from .unused import named_from


def render_form(
    campaign: str,
    signatures: Signatures,
    data_files: Iterable[str],
    language: Language = DEFAULT_LANGUAGE,
    campaign_file: str = "",
) -> str:
    """`campaign` is valid TOML, though its keys may hold anything."""
    document = tomlkit.parse(campaign)
    has_symbols = any(parameter.symbol and parameter.kind != "local" for parameter in chain(*signatures.values()))
    return render_fragment(
        "campaign_form.html",
        document=document,
        constants=table_in(document, "constants"),
        buffers=table_in(document, "buffers"),
        quality=table_in(document, "quality"),
        search=table_in(document, "search"),
        ranges=table_in(document, "ranges"),
        language=language.name,
        signatures={kernel: arguments_of(signature) for kernel, signature in signatures.items()},
        has_symbols=has_symbols,
        data_files=[named_from(campaign_file, name) for name in data_files],
        formats=list(FORMATS),
        metrics=list(METRICS),
        default_metric=DEFAULT_METRIC,
        strategies=list(STRATEGIES),
        default_strategy=DEFAULT_STRATEGY,
        as_field=as_field,
        is_list=lambda value: isinstance(value, list),
    )
