"""Tells what the journal holds of one customer, and logs who asked."""

from collections.abc import Callable
from datetime import UTC, date
from functools import lru_cache
from operator import attrgetter
from typing import Any

import sqlalchemy as sql
from msgspec import UNSET, structs

from churn.days import today
from churn.journal import schema
from churn.journal.days import LATEST_OF_CUSTOMER, SPELLINGS
from churn.journal.journal import Journal, log_action
from churn.journal.replies import CampaignPlace, CustomerReply, LatestScore, Outcome, PastScore
from churn.journal.spellings import (
    all_spellings,
    held_or_asked_id,
    is_held,
    texts_with,
    usual_spellings,
)
from churn.journal.versions import RecordedVersion, recorded_versions
from churn.models.version import ModelVersion
from churn.models.wording import Wording
from churn.records.loose_ids import may_name, unpadded_key

# Given the limit, PostgreSQL would rather walk through everyone's scores until it has enough.
_OWN_SCORES = (
    schema.scores.select()
    .where(LATEST_OF_CUSTOMER)
    .cte("own_scores")
    .prefix_with("MATERIALIZED", dialect="postgresql")
)
_SCORES = (
    _OWN_SCORES.select()
    .order_by(
        *(_OWN_SCORES.c[name].desc() for name in ("as_of", "customer_id", "scored_at", "serial"))
    )
    .limit(sql.bindparam("most", type_=sql.Integer))
)
_OUTCOMES = (
    schema.outcomes.select().where(schema.outcomes.c.customer_id.in_(SPELLINGS)).order_by("day")
)
_OPTED_OUT = sql.select(sql.func.min(schema.opt_outs.c.since)).where(
    schema.opt_outs.c.customer_id.in_(SPELLINGS)
)
_CAMPAIGNS = (
    sql.select(*schema.campaigns.c["name", "started", "ends"], schema.assignments.c.group)
    .join(schema.assignments, schema.assignments.c.campaign == schema.campaigns.c.id)
    .where(schema.assignments.c.customer_id.in_(SPELLINGS))
    .order_by("started")
)


_wording_of = lru_cache(maxsize=16)(Wording)


def _loose_opt_outs(connection: sql.Connection, customer: str) -> list[str]:
    """The opt-outs that bar a customer loosely. Another customer's own id is not among them."""
    return [
        entry
        for entry in texts_with(connection, [schema.opt_outs], [unpadded_key(customer)])
        if may_name(entry, customer)
        and (unpadded_key(entry) == unpadded_key(customer) or not is_held(connection, [entry]))
    ]


class Lookup:
    """Looks customers up. `load` gives a version by name, for the reasons. Threads may share it."""

    def __init__(self, journal: Journal, load: Callable[[str], ModelVersion]) -> None:
        self._journal, self._load = journal, load
        self._versions: dict[int, RecordedVersion] = {}
        self._models: dict[int, ModelVersion] = {}

    def __call__(
        self, customer: str, who: str, reasons: int, earlier: int, on: date | None = None
    ) -> CustomerReply | None:
        """The customer as they stood `on` a day, or today. None if the journal holds nothing."""
        # One score more than the latest and the `earlier` ones shows whether there are others.
        asked: dict[str, Any] = {"on": on or date.max, "most": earlier + 2}
        # One transaction, so that no erasure comes between the reading and its line in the log.
        with self._journal.writing() as connection:
            customer = held_or_asked_id(connection, customer)
            asked["spellings"] = usual_spellings(connection, customer)
            if not (scores := connection.execute(_SCORES, asked).all()):
                asked["spellings"] = all_spellings(connection, customer)
                scores = connection.execute(_SCORES, asked).all()
            # The query follows the table's key, which sorts by spelling within a day.
            scores = sorted(scores, key=attrgetter("as_of", "scored_at", "serial"), reverse=True)
            outcomes = connection.execute(_OUTCOMES, asked).all()
            campaigns = connection.execute(_CAMPAIGNS, asked).all()
            is_known = scores or outcomes or campaigns or connection.scalar(_OPTED_OUT, asked)
            # Scores that are stored under another spelling may have outlived an erasure.
            is_respelled = scores and scores[0].customer_id != customer
            if not is_known or (
                is_respelled and self._journal.erased.among(connection, [customer])
            ):
                log_action(connection, who, "looked for a customer, and found none")
                return None
            entries = [*asked["spellings"], *_loose_opt_outs(connection, customer)]
            opted_out_on = connection.scalar(_OPTED_OUT, {"spellings": entries})
            log_action(connection, who, "read a customer", customer)
            known_before = connection.scalar(schema.KNOWN_BEFORE)
            if {score.version for score in scores} - self._versions.keys():
                self._versions = recorded_versions(connection)
        return CustomerReply(
            customer_id=customer,
            latest=self._latest(scores[0], reasons, on) if scores else UNSET,
            earlier=list(map(self._past, scores[1 : earlier + 1])),
            more_earlier=len(scores) > earlier + 1,
            outcomes=[
                Outcome(**{row.state.replace(" ", "_"): row.day}, back_on=row.back_on or UNSET)
                for row in outcomes
            ],
            outcomes_known_before=known_before or UNSET,
            campaigns=[CampaignPlace(**row._asdict()) for row in campaigns],
            opted_out_on=opted_out_on or UNSET,
        )

    def _past(self, row: Any) -> PastScore:
        as_of, _, scored_at, _, number, _, probability, _ = row  # Far quicker than by name.
        version = self._versions[number]
        return PastScore(
            as_of=as_of,
            scored_at=scored_at.replace(tzinfo=UTC, microsecond=0),
            model_version=version.name,
            churn_probability=probability,
            churn=probability > version.manifest.threshold,
        )

    def _latest(self, row: Any, reasons: int, on: date | None) -> LatestScore:
        version = self._versions[row.version]
        [values] = version.values(row.inputs)
        latest = LatestScore(
            **structs.asdict(self._past(row)),
            age_days=max(((on or today()) - row.as_of).days, 0),
            threshold=version.manifest.threshold,
            warnings=[],
            fields=len(values),
            values=version.manifest.record_schema.record(values),
        )
        if not (model := self._model(version)):
            latest.warnings = [f"the store no longer has this {version.name}, to give its reasons"]
            return latest
        latest.warnings = list(
            map(str, model.validator.check([latest.values])[0].warnings.get(0, ()))
        )
        if reasons:
            [largest] = model.explainer.listed(model.explainer.largest(values[None], reasons))
            wording, places = _wording_of(model), model.schema.names
            latest.reasons = [
                {**reason, "words": wording(at := places.index(reason["field"]), values[at])}
                for reason in largest
            ]
            latest.base_probability = model.explainer.base
        return latest

    def _model(self, version: RecordedVersion) -> ModelVersion | None:
        if version.id not in self._models and (model := version.loaded(self._load)):
            self._models[version.id] = model
        return self._models.get(version.id)
