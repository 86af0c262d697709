"""The first tables."""

import sqlalchemy as sql
from alembic import op
from sqlalchemy import Column

revision = "1"
down_revision = None

_ID = sql.Text().with_variant(sql.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "journal_identity",
        Column("id", sql.Text, primary_key=True),
        Column("secret_check", sql.LargeBinary),
        Column("accuracy", sql.Text),
        Column("probe", sql.LargeBinary),
    )
    op.create_table(
        "journal_versions",
        Column("id", sql.Integer, primary_key=True),
        *(Column(name, sql.Text, nullable=False) for name in ("name", "sha256", "manifest")),
        Column("horizon", sql.Text),
    )
    op.create_table(
        "journal_scores",
        Column("as_of", sql.Date, primary_key=True),
        Column("customer_id", _ID, primary_key=True),
        Column("scored_at", sql.DateTime, primary_key=True),
        Column("serial", sql.Integer, primary_key=True, autoincrement=False),
        Column("version", sql.Integer, nullable=False),
        Column("from_table", sql.Boolean, nullable=False),
        Column("probability", sql.Double, nullable=False),
        Column("inputs", sql.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "journal_outcomes",
        Column("customer_id", _ID, primary_key=True),
        Column("day", sql.Date, primary_key=True),
        Column("state", sql.Text, nullable=False),
        Column("back_on", sql.Date),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "journal_unknown",
        Column("customer_id", _ID, primary_key=True),
        Column("since", sql.Date, nullable=False),
    )
    op.create_table(
        "journal_outcome_spans",
        *(Column(name, sql.Date, primary_key=True) for name in ("since", "until")),
        Column("dated", sql.Boolean, primary_key=True),
    )
    op.create_table(
        "journal_campaigns",
        Column("id", sql.Integer, primary_key=True),
        Column("name", sql.Text, nullable=False, unique=True),
        *(Column(name, sql.Date, nullable=False) for name in ("started", "ends")),
    )
    op.create_table(
        "journal_assignments",
        Column("id", sql.Integer, primary_key=True),
        Column("campaign", sql.Integer, nullable=False),
        Column("customer_id", _ID, index=True),
        Column("chance", sql.Double, nullable=False),
        Column("group", sql.Text, nullable=False),
        Column("left", sql.Boolean),
    )
    op.create_table(
        "journal_erasures",
        Column("id", sql.Integer, primary_key=True),
        Column("keyed_hash", sql.LargeBinary, nullable=False, unique=True),
    )
    op.create_table(
        "journal_log",
        Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
        Column("at", sql.DateTime, nullable=False),
        *(Column(name, sql.Text, nullable=False) for name in ("who", "action")),
        Column("customer_id", _ID, index=True),
    )
