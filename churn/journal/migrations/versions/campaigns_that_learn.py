"""What a campaign's result and its learning need, opt-outs, and a row for each table scored."""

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
    op.create_table(
        "journal_runs",
        Column("id", sql.Integer, primary_key=True),
        Column("as_of", sql.Date, nullable=False),
        *(Column(name, sql.Integer, nullable=False) for name in ("version", "customers")),
        Column("mean_probability", sql.Double, nullable=False),
        Column("marked", sql.Integer),
    )
    op.execute(
        "INSERT INTO journal_runs (as_of, version, customers, mean_probability)"
        " SELECT as_of, version, count(DISTINCT customer_id), avg(probability) FROM journal_scores"
        " WHERE from_table GROUP BY as_of, version ORDER BY as_of, version"
    )
