"""The types that hold accuracy in use. They are apart so that they load no database library."""

from datetime import date

from churn.records.schema import Frozen


class Month(Frozen):
    """A version's accuracy on one month's scores.

    The rates are weighted for campaigns. With under ten leavers or stayers there is no AUC.
    """

    month: str
    customers: int
    leavers: int
    predicted: float
    actual: float
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None


class VersionInUse(Frozen):
    """A version's accuracy in use.

    `decayed` is null if that cannot be judged. `left_out` counts the unused scores by the reason.
    """

    model_version: str
    horizon: str | None
    auc_at_training: float
    months: tuple[Month, ...]
    left_out: dict[str, int]
    decayed: bool | None
    verdict: str


class AccuracyInUse(Frozen):
    """The accuracy in use of every version that the journal knows."""

    outcomes_known_before: date
    versions: tuple[VersionInUse, ...]
