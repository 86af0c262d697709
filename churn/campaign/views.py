"""The results of `portfolio.py`: an overview of the current customers, and a list of them.

They are kept apart so that the service can declare its routes without loading a database library.
"""

from datetime import date

from pydantic import computed_field

from churn.errors import Notice
from churn.journal.replies import Campaign
from churn.records.schema import Frozen

# The orders in which customers can be listed. A minus sign means descending.
SORTS = tuple(
    sign + column
    for column in ("churn_probability", "value", "as_of", "customer_id")
    for sign in ("-", "")
)


class Run(Frozen):
    """One full run of scoring: its day, its version, its size and its mean score."""

    as_of: date
    model_version: str
    customers: int
    mean_probability: float


class OfCurrentCustomers(Frozen):
    """A view of the customers scored `since` the last full run. `warning` words its `notices`."""

    since: date | None = None
    notices: tuple[Notice, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warning(self) -> str | None:
        return ". ".join(map(str, self.notices)) or None


class Overview(OfCurrentCustomers):
    """A summary of the current customers, who are those scored `since` the last full run.

    `value_at_risk` is the sum of probability times value. `histogram` counts scores in twenty steps
    of 0.05. `versions` counts the customers by the version that scored them, and `blank_values`
    counts those with no value. `campaigns` are the ones that have not finished.
    """

    customers: int
    versions: dict[str, int]
    flagged: int
    expected_leavers: float
    value_flagged: float | None = None
    value_at_risk: float | None = None
    blank_values: int | None = None
    histogram: tuple[int, ...]
    trend: tuple[Run, ...]
    campaigns: tuple[Campaign, ...]


class Listed(Frozen):
    """A current customer. `campaign` names a running campaign that has them, in either group."""

    customer_id: str
    churn_probability: float
    churn: bool
    as_of: date
    model_version: str
    value: float | None = None
    campaign: str | None = None
    opted_out: bool


class CustomerList(OfCurrentCustomers):
    """One page of the `matching` customers, out of a `total` of current ones."""

    total: int
    matching: int
    customers: tuple[Listed, ...]
