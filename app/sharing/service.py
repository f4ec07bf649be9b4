"""Read the comments on a campaign, and change the team's choice."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from ..models.accounts import User
from ..models.campaigns import Campaign
from ..models.sharing import Comment
from .schemas import CommentOut


def comments_of(session: Session, limit: int = 1, offset: int = 0, **fields: str) -> list[CommentOut]:
    query = select(Comment.id, Comment.variant, Comment.text, Comment.created_at).filter_by(**fields)
    query = query.add_columns(User.name.label("author")).join(User).order_by(Comment.created_at, Comment.id)
    return list(map(CommentOut.model_validate, session.execute(query.limit(limit).offset(offset))))


def set_choice(campaign: Campaign, variant: str | None, chosen_by: str | None, budget: float | None) -> None:
    """The results show the choice, so their revision grows. Workers find no changed variant under the new one."""
    campaign.choice, campaign.chosen_by, campaign.choice_budget = variant, chosen_by, budget
    if campaign.crowded_at == campaign.revision:  # it still has no use for another worker
        campaign.crowded_at += 1
    campaign.revision += 1


def count_comments(session: Session, **fields: str) -> int:
    return session.scalar(select(func.count(Comment.id)).filter_by(**fields)) or 0
