"""What a campaign's result and its learning need, and opt-outs."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for column in (
        Column("version", sql.Integer),
        Column("plan_id", sql.Text),
        Column("call_cost", sql.Double),
        Column("mean_value", sql.Double),
    ):
        op.add_column("journal_campaigns", column)
    for column in (
        Column("stratum", sql.Text),
        Column("probability", sql.Double),
        Column("value", sql.Double),
        Column("inputs", sql.LargeBinary),
    ):
        op.add_column("journal_assignments", column)
    op.create_table(
        "journal_opt_outs",
        Column(
            "customer_id",
            sql.Text().with_variant(sql.Text(collation="C"), "postgresql"),
            primary_key=True,
        ),
        Column("since", sql.Date, nullable=False),
    )
