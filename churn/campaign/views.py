"""What the analyst is shown of the journal's customers. Loads no database library."""

from datetime import date

from churn.journal.replies import Campaign
from churn.records.schema import Frozen

SORTS = tuple(
    sign + column
    for column in ("churn_probability", "value", "as_of", "customer_id")
    for sign in ("-", "")
)


class Run(Frozen):
    as_of: date
    model_version: str
    customers: int
    mean_probability: float


class Overview(Frozen):
    """Of the customers scored `since` the last full run. `campaigns` are the unfinished ones.

    `value_at_risk` sums probability times value. `histogram` has twenty steps of 0.05. `versions`
    counts the customers by the version that scored them, and `blank_values` those with no value.
    """

    since: date | None = None
    warning: str | None = None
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
    """`campaign` is a running one that has the customer, in either group."""

    customer_id: str
    churn_probability: float
    churn: bool
    as_of: date
    model_version: str
    value: float | None = None
    campaign: str | None = None
    opted_out: bool


class CustomerList(Frozen):
    since: date | None = None
    warning: str | None = None
    total: int
    matching: int
    customers: tuple[Listed, ...]
