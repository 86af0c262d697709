"""What the journal tells of a customer and of a campaign. Loads no database library."""

from datetime import date, datetime
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from churn.models.reasons import Reason
from churn.records.schema import Frozen

NOTHING_HELD = "the journal holds nothing under exactly this id, with its leading zeros and case"
USUAL_REASONS = 3
# Each earlier score is on a page of its own, which may have to come from the disk.
USUAL_EARLIER, MOST_EARLIER = 24, 10_000


class WordedReason(Reason):
    """`words` give the customer's value, and the usual one."""

    words: str


class PastScore(Struct, kw_only=True):
    """The score is of the customer as they stood at the start of `as_of`."""

    as_of: date
    scored_at: datetime
    model_version: str
    churn_probability: float
    churn: bool


class LatestScore(PastScore, kw_only=True):
    """`age_days` have passed since `as_of`. If there can be no reasons, a warning says why.

    The version has so many `fields`, and `values` has those that were not blank.
    """

    age_days: int
    threshold: float
    warnings: list[str]
    reasons: list[WordedReason] | UnsetType = UNSET
    base_probability: float | UnsetType = UNSET
    fields: int
    values: dict[str, Any]


class Outcome(Struct, kw_only=True):
    """The customer left on a day or, where outcomes had no dates, by one."""

    left_on: date | UnsetType = UNSET
    left_by: date | UnsetType = UNSET
    back_on: date | UnsetType = UNSET


class CampaignPlace(Struct, kw_only=True):
    name: str
    group: str
    started: date
    ends: date


class Campaign(Frozen):
    """`status` is `scheduled`, `running`, `awaiting outcomes` or `finished`."""

    name: str
    started: date
    ends: date
    status: str
    waits_for: str | None = None
    calls: int
    control: int
    cost: float
    model_version: str | None = None
    plan_id: str | None = None


class CustomerReply(Struct, kw_only=True):
    """`earlier` has the newest first, and `more_earlier` says if there are more than those."""

    customer_id: str
    latest: LatestScore | UnsetType = UNSET
    earlier: list[PastScore]
    more_earlier: bool
    outcomes: list[Outcome]
    outcomes_known_before: date | UnsetType = UNSET
    campaigns: list[CampaignPlace]
    opted_out_on: date | UnsetType = UNSET


class ErasureReply(Struct, kw_only=True):
    """The rows that were deleted or lost their id, and what an erasure cannot reach."""

    scores: int
    outcomes: int
    campaigns: int
    not_reached: list[str]
    warnings: list[str]
