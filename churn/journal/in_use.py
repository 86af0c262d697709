"""The figures of accuracy in use. Loads no database library."""

from datetime import date

from churn.records.schema import Frozen


class Month(Frozen):
    """Rates are weighted for campaigns. With under ten leavers or stayers there is no AUC."""

    month: str
    customers: int
    leavers: int
    predicted: float
    actual: float
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None


class VersionInUse(Frozen):
    """`decayed` is None if that cannot be judged. `left_out` counts scores by the reason."""

    model_version: str
    horizon: str | None
    auc_at_training: float
    months: tuple[Month, ...]
    left_out: dict[str, int]
    decayed: bool | None
    verdict: str


class AccuracyInUse(Frozen):
    outcomes_known_before: date
    versions: tuple[VersionInUse, ...]
