"""What a campaign's page says about the variant that its team has chosen."""

from typing import NamedTuple

from sqlalchemy.orm import Session

from halfweave.report import proof, speed, wording
from halfweave.results.measurement import Measurement
from halfweave.results.rule import Rule

from ..campaigns.service import find_variant
from ..models.campaigns import Campaign

_MOST_NAMES = 6  # of the sites that have one format


class ChoiceBanner(NamedTuple):
    changes: str | None  # the original has none
    figures: str
    other_budget: str | None  # that it was chosen under, if that is not the campaign's own
    standing: str  # under the campaign's own budget
    is_proven: bool


def choice_banner(session: Session, campaign: Campaign) -> ChoiceBanner | None:
    if campaign.choice is None:
        return None
    summary = campaign.summary
    goal, original = summary.quality.goal, summary.space.original
    variant = Measurement.model_validate_json(find_variant(session, campaign, campaign.choice).measurement)
    figures = [wording.gain(variant, is_timed=not summary.emulated)]
    if share := speed.share_of_precision(summary.space, variant):
        figures.append(share)
    figures.append(wording.error(goal, variant.error))
    has_own_budget = campaign.choice_budget in (None, goal.budget)
    return ChoiceBanner(
        changes=None if variant.key == original.key else wording.changes(variant, original, _MOST_NAMES),
        figures=", ".join(figures),
        other_budget=None if has_own_budget else wording.figure(campaign.choice_budget),
        standing=proof.sentence(summary, variant),
        is_proven=proof.needs_no_warning(Rule(summary), variant),
    )
