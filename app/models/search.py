"""Keep each campaign's `search_text` up to date.

Databases disagree on the case of letters outside ASCII, so Python folds the text before it is stored.
"""

import unicodedata

from sqlalchemy import Connection, event, inspect, select

from halfweave.problem.summary import Summary

from .accounts import User
from .aspects import Aspect
from .campaigns import Campaign
from .kernels import Kernel

_SEARCHED = ("name", "tags", "device_model", "kernel_id", "aspect_id", "summary_json")


def folded(text: str) -> str:
    """Removes case and accents, so that `Énergie` and `energie` are the same."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def _function_names(summary: Summary) -> set[str]:
    """Declarations and parameters are named after their function, as in `gemm.sums` and `gemm.vector-width`."""
    names = [member for site in summary.space.sites for member in site.members]
    names += [parameter.name for parameter in summary.space.parameters]
    return {name.partition(".")[0] for name in names if "." in name}


def search_text(connection: Connection, campaign: Campaign) -> str:
    """Tags and versions are written as the pages show them: `#paper` and `wave.cl@2`."""
    summary = campaign.summary
    words = [campaign.name, campaign.device_model or "", *summary.sources, *sorted(_function_names(summary))]
    words += [f"#{tag}" for tag in (campaign.tags or "").split(",") if tag]
    words += connection.scalars(select(User.name).filter_by(id=campaign.user_id))
    for model, id_ in ((Kernel, campaign.kernel_id), (Aspect, campaign.aspect_id)):
        versions = connection.execute(select(model.name, model.version).filter_by(id=id_))
        words += [f"{name}@{version}" for name, version in versions]
    return folded("\n".join(words))


@event.listens_for(Campaign, "before_insert")
@event.listens_for(Campaign, "before_update")
def _update_search_text(_mapper: object, connection: Connection, campaign: Campaign) -> None:
    attributes = inspect(campaign).attrs
    if any(attributes[name].history.has_changes() for name in _SEARCHED):
        campaign.search_text = search_text(connection, campaign)
