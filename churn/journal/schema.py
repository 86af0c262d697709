"""The journal's tables, as the migrations leave them. Times are in UTC."""

from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
    select,
    union,
)

from churn.days import now

REVISION = "2"
REVISION_TABLE = "journal_revision"

metadata = MetaData()

# Ids sort by their bytes, on both databases as in Polars.
_ID = Text().with_variant(Text(collation="C"), "postgresql")

# One row. `secret_check` recognises the secret of the erasures. `accuracy` has the figures last
# computed, for `/metrics`, and `probe` is written to see whether there is room.
identity = Table(
    "journal_identity",
    metadata,
    Column("id", Text, primary_key=True),
    Column("secret_check", LargeBinary),
    Column("accuracy", Text),
    Column("probe", LargeBinary),
)

# A name can be used twice, so a version is known by its manifest's hash too. `horizon` is the
# user's word, where the manifest has none that can be read.
versions = Table(
    "journal_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("manifest", Text, nullable=False),
    Column("horizon", Text),
)

# The key starts with the day, so a night's scores are appended, however many there are already.
# `serial` tells apart a customer's scores of one instant. `inputs` are the values, as
# little-endian doubles in the order of the version's fields.
scores = Table(
    "journal_scores",
    metadata,
    Column("as_of", Date, primary_key=True),
    Column("customer_id", _ID, primary_key=True),
    Column("scored_at", DateTime, primary_key=True),
    Column("serial", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, nullable=False),
    Column("from_table", Boolean, nullable=False),
    Column("probability", Double, nullable=False),
    Column("inputs", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

# One row for each table that was scored. `marked` is how many of its rows it showed as gone.
runs = Table(
    "journal_runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("as_of", Date, nullable=False),
    Column("version", Integer, nullable=False),
    Column("customers", Integer, nullable=False),
    Column("mean_probability", Double, nullable=False),
    Column("marked", Integer),
)

# `state` is `left on` the day, or `left by` it.
outcomes = Table(
    "journal_outcomes",
    metadata,
    Column("customer_id", _ID, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("state", Text, nullable=False),
    Column("back_on", Date),
    sqlite_with_rowid=False,
)

# Customers whom the outcomes lacked, so that it is not known whether they have left `since` a day.
unknown = Table(
    "journal_unknown",
    metadata,
    Column("customer_id", _ID, primary_key=True),
    Column("since", Date, nullable=False),
)

# All who left from `since` to the day before `until` are known, and if `dated` their days too.
outcome_spans = Table(
    "journal_outcome_spans",
    metadata,
    Column("since", Date, primary_key=True),
    Column("until", Date, primary_key=True),
    Column("dated", Boolean, primary_key=True),
)

KNOWN_BEFORE = select(func.max(outcome_spans.c.until))

# It runs from `started` to the day before `ends`. `mean_value` stands in for values removed.
campaigns = Table(
    "journal_campaigns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("started", Date, nullable=False),
    Column("ends", Date, nullable=False),
    Column("version", Integer),
    Column("plan_id", Text),
    Column("call_cost", Double),
    Column("mean_value", Double),
)

# A stratum is a campaign and a `chance` of being called. When the id is removed, so are the
# `probability`, the `value` and the `inputs`, and `left` is filled. Pruning leaves a band's value.
assignments = Table(
    "journal_assignments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("campaign", Integer, nullable=False),
    Column("customer_id", _ID, index=True),
    Column("chance", Double, nullable=False),
    Column("group", Text, nullable=False),
    Column("left", Boolean),
    Column("stratum", Text),
    Column("probability", Double),
    Column("value", Double),
    Column("inputs", LargeBinary),
)

KNOWN_CUSTOMERS = union(select(scores.c.customer_id), select(assignments.c.customer_id))
# Those who have left and are not back.
GONE = select(outcomes.c.customer_id).where(outcomes.c.back_on.is_(None))

# `customer_id` is the text that was listed, which may be a note with several ids in it.
opt_outs = Table(
    "journal_opt_outs",
    metadata,
    Column("customer_id", _ID, primary_key=True),
    Column("since", Date, nullable=False),
)

# The keyed hashes of erased ids, and of the loose keys that their opt-outs barred from calls.
erasures = Table(
    "journal_erasures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("keyed_hash", LargeBinary, nullable=False, unique=True),
)

# Who read or changed what. `customer_id` is removed when that customer is erased.
log = Table(
    "journal_log",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at", DateTime, nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("customer_id", _ID, index=True),
)


def timestamp() -> datetime:
    """The present moment as the journal stores it: in UTC, without a time zone."""
    return now().replace(tzinfo=None)
