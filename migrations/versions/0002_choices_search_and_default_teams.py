"""The budget of a team's choice, a campaign's headline and search text, and each person's default team"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    # Columns are only added. Any other change makes SQLite copy the table and drop it, with all rows that refer to it.
    op.add_column("campaigns", sa.Column("choice_budget", sa.Double(), nullable=True))
    op.add_column("campaigns", sa.Column("headline", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("campaigns", sa.Column("comment_revision", sa.Integer(), nullable=False, server_default="0"))
    # The server fills this in when it opens the database.
    op.add_column("campaigns", sa.Column("search_text", sa.Text(), nullable=True))
    op.add_column("memberships", sa.Column("is_default", sa.Boolean(), nullable=False, server_default=sa.false()))
