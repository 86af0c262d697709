"""The journal's replies about a customer or a campaign. It loads no database library."""

from datetime import date, datetime
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from churn.errors import Notice
from churn.models.reasons import Reason
from churn.records.schema import Frozen

NOTHING_HELD = "the journal holds nothing under exactly this id, with its leading zeros and case"
USUAL_REASONS = 3
# Each earlier score is on a page of its own, which may have to come from the disk.
USUAL_EARLIER, MOST_EARLIER = 24, 10_000


class WordedReason(Reason):
    """A reason with `words` that give the customer's value and the usual one."""

    words: str


class PastScore(Struct, kw_only=True):
    """A score of the customer as they stood at the start of `as_of`."""

    as_of: date
    scored_at: datetime
    model_version: str
    churn_probability: float
    churn: bool


class LatestScore(PastScore, kw_only=True):
    """The newest score, which is `age_days` old. If it can have no reasons, a warning says why.

    `fields` counts the version's fields, and `values` has those that were not blank.
    """

    age_days: int
    threshold: float
    warnings: list[str]
    reasons: list[WordedReason] | UnsetType = UNSET
    base_probability: float | UnsetType = UNSET
    fields: int
    values: dict[str, Any]


class Outcome(Struct, kw_only=True):
    """A departure: on a day or, where the outcomes had no dates, by a day."""

    left_on: date | UnsetType = UNSET
    left_by: date | UnsetType = UNSET
    back_on: date | UnsetType = UNSET


class CampaignPlace(Struct, kw_only=True):
    name: str
    group: str
    started: date
    ends: date


class Campaign(Frozen):
    """A campaign, whose `status` is `scheduled`, `running`, `awaiting outcomes` or `finished`.

    Until it is finished, `waits_for` says what it needs, and `notices` has that with its code.
    """

    name: str
    started: date
    ends: date
    status: str
    waits_for: str | None = None
    notices: tuple[Notice, ...] = ()
    calls: int
    control: int
    cost: float
    model_version: str | None = None
    plan_id: str | None = None


class CustomerReply(Struct, kw_only=True):
    """What the journal holds of a customer.

    `earlier` has the newest score first, and `more_earlier` says if there are more than those.
    """

    customer_id: str
    latest: LatestScore | UnsetType = UNSET
    earlier: list[PastScore]
    more_earlier: bool
    outcomes: list[Outcome]
    outcomes_known_before: date | UnsetType = UNSET
    campaigns: list[CampaignPlace]
    opted_out_on: date | UnsetType = UNSET


class ErasureReply(Struct, kw_only=True):
    """How many rows an erasure deleted or took the id from, and what it cannot reach.

    `notices` are the `warnings` with their codes.
    """

    scores: int
    outcomes: int
    campaigns: int
    not_reached: list[str]
    warnings: list[str]
    notices: list[Notice]
