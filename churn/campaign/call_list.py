"""A started campaign's call list, as it stands today."""

from collections.abc import Callable

import polars as pl

from churn.campaign.call_reasons import call_reasons
from churn.campaign.skips import named_by
from churn.errors import ModelError
from churn.journal.campaigns import to_call
from churn.journal.frames import frame_of
from churn.journal.journal import Journal, note
from churn.journal.schema import opt_outs
from churn.journal.versions import recorded_versions
from churn.models.version import ModelVersion
from churn.records.ids import ID_KEY

_REASONS = 3


def call_list(
    journal: Journal, name: str, load: Callable[[str], ModelVersion], who: str
) -> pl.DataFrame:
    """The best first, with no control, and no one who has since opted out, left or been erased."""
    with journal.writing() as connection:
        version, rows = to_call(connection, name)
        refusing = frame_of(connection, opt_outs.select())[ID_KEY]
        recorded = recorded_versions(connection)[version]
        note(connection, who, f"took the call list of {name}")
    rows = rows.filter(~named_by(refusing, rows[ID_KEY]))
    listed = rows.select(ID_KEY, "value", churn_probability="probability")
    try:
        model = load(recorded.name)
    except ModelError:
        return listed
    if not recorded.is_of(model) or rows["inputs"].has_nulls():
        return listed
    values = recorded.values(b"".join(rows["inputs"].to_list()))
    return listed.with_columns(
        call_reasons(model, values, rows["probability"].to_numpy(), _REASONS)
    )
